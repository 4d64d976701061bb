#pragma once

#include <string_view>

#include "backend/providers.h"

namespace capstan {

// Throws Error if the list has an unknown name, or insists on a plug-in that cannot be loaded.
Providers providers_from(std::string_view list);

}  // namespace capstan
