! Open MPI's Fortran bindings reach the C library through PMPI_ names only.
program ranks
  use mpi
  implicit none
  integer :: error, total
  call MPI_Init(error)
  call MPI_Allreduce(1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! site: sum
  if (total /= 2) stop 1
  call MPI_Finalize(error)
end program
