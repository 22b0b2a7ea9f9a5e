# Makes the headers and the archive that install.cmake installs. It runs at install time.

cmake_policy(VERSION 3.22)

# Sets `result` to where a public header of the source tree goes, below the include folder.
function(twinfer_installed_name result header)
  string(REGEX REPLACE "^engine/(api/|core/|)(.+)" "twinfer/\\2" name "${header}")
  string(REPLACE "twinfer/quantize/" "twinfer/quant/" name "${name}")
  string(REPLACE "twinfer/twinfer.h" "twinfer/twinfer.hpp" name "${name}")
  set(${result} "${name}" PARENT_SCOPE)
endfunction()

# Copies the C++ headers, and all that they include, with their include lines rewritten.
function(twinfer_stage_headers root folder)
  file(GLOB pending RELATIVE "${root}" "${root}/engine/api/experimental/*.h")
  list(APPEND pending engine/api/twinfer.h)
  while(pending)
    list(POP_FRONT pending header)
    twinfer_installed_name(name ${header})
    if(EXISTS "${folder}/${name}")
      continue()
    endif()
    file(READ "${root}/${header}" text)
    string(REGEX MATCHALL "#include \"[^\"]+\"" lines "${text}")
    foreach(line ${lines})
      string(REGEX REPLACE ".*\"(.+)\"" "\\1" included "${line}")
      twinfer_installed_name(included_name ${included})
      string(REPLACE "${line}" "#include <${included_name}>" text "${text}")
      list(APPEND pending ${included})
    endforeach()
    string(REPLACE "engine/api/twinfer.h" "twinfer/twinfer.hpp" text "${text}")
    file(WRITE "${folder}/${name}" "${text}")
  endwhile()
endfunction()

# Joins ARCHIVES as `folder`/libtwinfer.a. Every symbol that mentions protobuf or ONNX's messages
# gets a suffix, so an application can link its own version of either. Hiding them would not do:
# the linker merges inline functions by name, whatever their visibility.
function(twinfer_stage_archive folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "AR;NM;OBJCOPY" ARCHIVES)
  if(NOT arg_OBJCOPY)
    message(FATAL_ERROR "Installing needs objcopy. Install binutils or LLVM, and configure again.")
  endif()
  set(checked WORKING_DIRECTORY "${folder}" COMMAND_ERROR_IS_FATAL ANY)

  # ar's scripts cannot quote a path, so the archives are copied next to the script.
  string(REPLACE "\\;" ";" archives "${arg_ARCHIVES}")
  file(COPY ${archives} DESTINATION "${folder}")
  list(TRANSFORM archives REPLACE ".*/(.+)" "ADDLIB \\1\n")
  file(WRITE "${folder}/join.mri" "CREATE joined.a\n" ${archives} "SAVE\nEND\n")
  execute_process(COMMAND "${arg_AR}" -M INPUT_FILE "${folder}/join.mri" ${checked})

  execute_process(COMMAND "${arg_NM}" -P joined.a OUTPUT_FILE "${folder}/symbols.txt" ${checked})
  file(STRINGS "${folder}/symbols.txt" renamings REGEX "^[^ ]*(6google8protobuf|4onnx|_2eproto)")
  list(TRANSFORM renamings REPLACE "^([^ ]+) .*" "\\1 \\1.twinfer\n")
  list(REMOVE_DUPLICATES renamings)
  file(WRITE "${folder}/renamings.txt" ${renamings})
  execute_process(COMMAND "${arg_OBJCOPY}" --redefine-syms=renamings.txt joined.a libtwinfer.a
                  ${checked})
endfunction()
