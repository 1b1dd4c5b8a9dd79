# Each folder uses only those before it.
foreach(layer symbols read graph model replay variance summary explain compare)
  add_subdirectory(${layer})
endforeach()
