module decay_steps
contains

  subroutine init(values)
    implicit none
    real :: values(:)

    !$acc kernels
    values = 1.2345
    !$acc end kernels

  end subroutine init

  subroutine sub(values)
    implicit none
    real :: values(:)

    !$acc kernels present(values)
    values = values * 0.9995
    !$acc end kernels

  end subroutine sub

end module decay_steps

program decay
  use decay_steps
  implicit none
  integer(8), parameter :: n = @SIZE@_8
  integer, parameter :: steps = @STEPS@
  real, allocatable :: values(:)
  integer :: step

  allocate(values(n))
  !$acc data create(values)
  call init(values)
  do step = 1, steps
    call sub(values)
  end do
  !$acc update host(values(n:n))
  !$acc end data
  print '(a, f12.7)', ' A(N)=', values(n)
end program decay
