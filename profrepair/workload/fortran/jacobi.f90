module jacobi_steps
contains

  subroutine relax(grid, fresh, change)
    implicit none
    real :: grid(:, :), fresh(:, :), change
    integer :: n, i, j

    n = size(grid, 1)
    change = 0
    !$acc kernels present(grid, fresh)
    fresh(2:n-1, 2:n-1) = 0.25 * (grid(:n-2, 2:n-1) + grid(3:, 2:n-1) + grid(2:n-1, :n-2) + grid(2:n-1, 3:))
    do j = 2, n - 1
      do i = 2, n - 1
        change = max(change, abs(fresh(i, j) - grid(i, j)))
      end do
    end do
    grid(2:n-1, 2:n-1) = fresh(2:n-1, 2:n-1)
    !$acc end kernels

  end subroutine relax

  subroutine average(grid, mean)
    implicit none
    real :: grid(:, :), mean
    real :: total
    integer :: i, j

    total = 0
    !$acc kernels present(grid)
    do j = 1, size(grid, 2)
      do i = 1, size(grid, 1)
        total = total + grid(i, j)
      end do
    end do
    !$acc end kernels
    mean = total / size(grid)

  end subroutine average

end module jacobi_steps

program jacobi
  use jacobi_steps
  implicit none
  integer, parameter :: n = @SIZE@
  integer, parameter :: steps = @STEPS@
  real, allocatable :: grid(:, :), fresh(:, :)
  real :: change, mean
  integer :: i, j, step

  allocate(grid(n, n), fresh(n, n))
  forall (i = 1:n, j = 1:n) grid(i, j) = mod(7 * i + 13 * j, 32) / 32.0

  !$acc data copy(grid) create(fresh)
  do step = 1, steps
    call relax(grid, fresh, change)
  end do
  call average(grid, mean)
  !$acc end data
  print '(a, f12.7)', ' MEAN=', mean
end program jacobi
