# What `cpack` makes: a tarball of the CLI alone, with its manual and a model to try.

install(FILES docs/cli.md docs/recipes.md TYPE DOC COMPONENT cli EXCLUDE_FROM_ALL)
install(FILES examples/digits/README.md examples/digits/digits.onnx examples/digits/digit.npy
        DESTINATION "${CMAKE_INSTALL_DATADIR}/twinfer/digits" COMPONENT cli EXCLUDE_FROM_ALL)

string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" platform)
string(REPLACE aarch64 arm64 platform "${platform}")
set(CPACK_PACKAGE_FILE_NAME "twinfer-${PROJECT_VERSION}-${platform}")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};twinfer;cli;/")
include(CPack)
