#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capstan_backend.h"

namespace capstan {

// Which libraries an executor may hand linear algebra to.
class Providers {
 public:
  static constexpr std::string_view kOwn = "capstan";
  static constexpr std::string_view kEigen = "eigen";
  static constexpr std::string_view kLapack = "lapack";

  // Null if the plug-in cannot be loaded.
  using LoadLapack = const capstan_backend* (*)();

  Providers() = default;
  // A list such as "lapack,eigen" allows only those, and one such as "-lapack" all the others.
  Providers(std::string_view list, LoadLapack load_lapack);

  bool allows(std::string_view name) const;
  const std::vector<std::string>& forced() const { return forced_; }
  const std::vector<std::string>& excluded() const { return excluded_; }
  // Loads it when first asked. Null if it is missing or ruled out.
  const capstan_backend* lapack() const;

 private:
  std::vector<std::string> forced_;
  std::vector<std::string> excluded_;
  LoadLapack load_lapack_ = nullptr;
};

}  // namespace capstan
