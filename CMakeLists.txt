cmake_minimum_required(VERSION 3.21...4.0)
project(affetto LANGUAGES CXX)

# On macOS a second OpenMP runtime crashes beside scikit-learn's; without OpenMP, std::thread does the work.
if(APPLE)
  set(openmp_default OFF)
else()
  set(openmp_default ON)
endif()
option(AFFETTO_OPENMP "Use OpenMP where the compiler has it" ${openmp_default})
option(AFFETTO_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(AFFETTO_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import pathlib, sys; print(*((pathlib.Path(p) / 'cmeel.prefix').as_posix() for p in sys.path), sep=';')"
  OUTPUT_VARIABLE cmeel_prefixes OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(Eigen3 CONFIG REQUIRED HINTS ${cmeel_prefixes})
if(AFFETTO_OPENMP)
  find_package(OpenMP)
endif()
find_package(Threads REQUIRED)

# Eigen fixes its vector width when it is compiled, so each instruction set gets a module of its own.
# Their folder is not a package, so a tool that imports every module does not run code for another processor.
function(add_core instruction_set)
  set(target _core_${instruction_set})
  pybind11_add_module(${target} NO_EXTRAS
    cpp/bindings/module.cpp
    cpp/bindings/audio.cpp
    cpp/bindings/streams.cpp
    cpp/bindings/kernels.cpp
    cpp/bindings/fits.cpp
  )
  target_include_directories(${target} PRIVATE cpp/include)
  # pybind11 and Eigen are read once and not for each file, unless that would defeat a compiler cache.
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${target} PRIVATE cpp/bindings/bindings.hpp)
  endif()
  target_compile_definitions(${target} PRIVATE AFFETTO_MODULE=${target} EIGEN_DONT_PARALLELIZE EIGEN_FAST_MATH=0)
  target_compile_options(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE Eigen3::Eigen Threads::Threads)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${AFFETTO_WERROR})
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /utf-8 /bigobj /fp:contract)
  else()
    # The fits read arrays of vectors as arrays of doubles.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-ignored-attributes -ffp-contract=fast -fno-strict-aliasing)
  endif()
  if(AFFETTO_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -O1 -g1 -UNDEBUG)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${target} DESTINATION affetto/_builds)
endfunction()

add_core(baseline)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" AFFETTO_X86_64)
if(AFFETTO_X86_64)
  if(MSVC)
    add_core(avx2 /arch:AVX2)
    add_core(avx512 /arch:AVX512)
  else()
    add_core(avx2 -mavx2 -mfma)
    # Before macOS 12.2, a signal can corrupt AVX-512's mask registers.
    if(NOT APPLE)
      # GCC 12 takes the undefined vectors in its own AVX-512 headers for mistakes.
      add_core(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma
               $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized$<SEMICOLON>-Wno-maybe-uninitialized>)
    endif()
  endif()
  Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
  install(TARGETS _cpu DESTINATION affetto/_builds)
endif()
