// The one place that knows which major version of Catch2 is installed.
#pragma once

#if CAPSTAN_CATCH_MAJOR >= 3
#include <catch2/catch_test_macros.hpp>  // IWYU pragma: export
#else
#include <catch2/catch.hpp>  // IWYU pragma: export
#endif
