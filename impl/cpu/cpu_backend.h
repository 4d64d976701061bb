#pragma once

#include <memory>

#include "backend/backend.h"

namespace capstan::cpu {

std::unique_ptr<Backend> make_backend(const BackendOptions& options);

}  // namespace capstan::cpu
