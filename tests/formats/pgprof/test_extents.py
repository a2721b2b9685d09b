"""Line counts from source. In each source, `@name` marks a routine's first line and `@end` its last."""

import re

import pytest

from profrepair.formats.api.reading import SourceCode
from profrepair.formats.pgprof.extents import Extents
from profrepair.formats.pgprof.records import RoutineKey

SOURCES = {
    "free.f90": """\
module Steps
  interface twice
    module procedure half
  end interface twice
  type box
    real function_value
  contains
    procedure :: half
  end type
contains
  ! subroutine decoy()
  PURE real(kind=selected_real_kind(6)) FUNCTION Half(x) result(y) @steps_half_
    interface
      subroutine callback(x)
      end subroutine
    end interface
    include 'missing.inc'
    real functions(3)
    print *, 'end function half; end'
    if (x > 0) then; y = 1; end if
    end_value = 3
  END FUNCTION @end
  recursive subroutine outer(a, & @__steps_MOD_outer
      ! a comment between
      & b) bind(c, name="outer")
    call inner
  contains
    subroutine inner @inner
    endsubroutine inner @end
  end subroutine outer @end
end module
subroutine short(x); x = 1; end @short_ @end
#ifdef WIDE
subroutine either(a, b) @either
  real b
#else
subroutine either(a)
#endif
99 end @end
program demo @MAIN_
  block
  end block
end program demo @end
""",
    "fixed.f": """\
C     SUBROUTINE DECOY
      BLOCK DATA INIT
      END
      SUB ROUTINE STEP(A, @step_
     &   B)
* END
      DO 10 I = 1, 3
   10 CONTINUE
   20 FORMAT(5HIT'S ,I3)
      X = 1 +
     1END
      E N D @end
      DOUBLE PRECISION FUNCTION NORM(X)                                 NRM00010 @norm
      ENDFILE 3                                                         NRM00020
      END                                                               NRM00030 @end
\tCHARACTER*(*) FUNCTION TABBED(X, @tabbed
\t1 Y)
\tEND @end
      SUBROUTINE PACKED(AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA)PCK00010 @packed
      END @end
""",
    "free-by-flag.f": "subroutine step(a) @step\n  call go(a)\nend subroutine @end\n",
    "kernels.cuf": """\
module kernels
contains
  attributes(global) subroutine saxpy(x, a) @kernels_saxpy_
    real, device :: x(:)
  end subroutine saxpy @end
  attributes(host, device) real function square(x) @square
  end function @end
  subroutine launch(x) @kernels::launch
    !$cuf kernel do <<<*, *>>>
    call saxpy<<<grid, 256>>>(x, 2.0)
  end subroutine @end
end module
""",
    "plain.c": """\
int step(int);
/* void decoy() { */
static double *
step(int n) @step
{
    puts("}"); char c = '}';
#pragma acc kernels
    for (;;) { FOR_EACH(i, n) { go(i); } }
} @end
int old(a, class) @old
int a, class;
{
} @end
#ifdef FAST
void (*pick(int n))(void) { return 0; } @pick @end
#endif
void really_cpp(const vec3 &v) @really_cpp__FRC4vec3
{
} @end
""",
    "classes.cpp": """\
namespace sim {
class Grid {
  Grid(int n) : n(n) { @__ct__Q2_3sim4GridFi
  } @end
  ~Grid() { @_ZN3sim4GridD1Ev
  } @end
  double &at(int i) const { @at__Q2_3sim4GridCFi
    return [&] { return v[i]; }();
  } @end
  Grid operator+(const Grid &g) { @__pl__4GridFRC4Grid
  } @end
  void operator()(int i) { @_ZN3sim4GridclEi
  } @end
};
template <class T> @_ZN3sim3sumIdEET_S1_
T sum(T x) {
  auto s = R"(})";
} @end
void Grid::step(double dt) @sim::Grid::step(double)
{
} @end
}
extern "C" int f() { @f
} @end
""",
    "kernels.cu": """\
__global__ void __launch_bounds__(256) scale(float *__restrict__ x) { @_Z5scalePf
  __shared__ float s[3];
} @end
void run(float *x) { @run
  scale<<<dim3(1, 2), 256>>>(x);
} @end
""",
}


class OneSource:
    def __init__(self, text):
        self.content = text.encode()

    def find(self, recorded_path, profile_path):
        yield SourceCode(recorded_path, self.content)


def count(file, text, name, line, least=1):
    return Extents(OneSource(text), "pgprof.out").line_count(RoutineKey(file, name, line), least)[0]


def marked(text):
    opened = []
    for number, line in enumerate(text.splitlines(), 1):
        for name in re.findall(r" @(\S+)", line):
            if name == "end":
                yield *opened.pop(), number
            else:
                opened.append((name, number))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("file", "name", "first", "last"), [(file, *each) for file, text in SOURCES.items() for each in marked(text)]
)
def test_a_routine_counts_only_at_its_line_and_under_its_name(file, name, first, last, line_end):
    text = re.sub(r" @\S+", "", SOURCES[file]).replace("\n", line_end)
    assert count(file, text, name, first) == last - first + 1
    assert count(file, text, "other", first) is None
    assert count(file, text, name, first, least=last - first + 2) is None
    assert count(file, line_end * 2 + text, name, first) is None
    assert count(file, text, name, first + 2) is None


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.c", "void f() {\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\nvoid g() {\n}\n"),
        ("a.c", "void f() {\n  go();\n"),
        ("a.c", "void f();\n"),
        ("a.f90", "subroutine f\n  call go\n"),
        ("a.f90", "subroutine f\nend subroutine g\n"),
        ("a.f90", "subroutine f\n  call go\nsubroutine g\nend subroutine g\n"),
        ("a.f", "\0\xff" * 100),
        ("a.py", "def f():\n  pass\n"),
    ],
)
def test_no_count_where_the_end_is_uncertain(file, text):
    assert count(file, text, "f", 1) is None


def test_a_routine_whose_name_ends_another_is_not_it():
    assert count("a.f90", "subroutine step\nend\n", "first_step", 1) is None
    assert count("a.cc", "void step() {\n}\n", "first_step__Fv", 1) is None
