#include "backend/providers.h"

#include <algorithm>

#include "base/text.h"

namespace capstan {

Providers::Providers(std::string_view list, LoadLapack load_lapack) : load_lapack_(load_lapack) {
  for (const std::string_view name : split(list, ',')) {
    const bool excludes = name.starts_with('-');
    (excludes ? excluded_ : forced_).emplace_back(name.substr(excludes ? 1 : 0));
  }
}

bool Providers::allows(std::string_view name) const {
  return std::ranges::count(excluded_, name) == 0 &&
         (forced_.empty() || std::ranges::count(forced_, name) > 0);
}

const capstan_backend* Providers::lapack() const {
  return load_lapack_ != nullptr && allows(kLapack) ? load_lapack_() : nullptr;
}

}  // namespace capstan
