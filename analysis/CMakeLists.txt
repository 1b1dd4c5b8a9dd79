# Each folder uses only those before it.
foreach(layer symbols read graph model variance summary)
  add_subdirectory(${layer})
endforeach()
