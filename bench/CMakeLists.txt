foreach(name runtime decoder)
  add_executable(twinfer_${name}_bench EXCLUDE_FROM_ALL ${name}.cc)
  set_target_properties(twinfer_${name}_bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_link_libraries(twinfer_${name}_bench PRIVATE twinfer_input_files twinfer_options)
endforeach()
