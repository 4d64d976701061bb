#include "cuda/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <clocale>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace capstan::cuda {
namespace {

constexpr std::string_view kEntry = ".entry ";
constexpr std::string_view kBinaryTag = "capstan cuda\n";

// PTX does not tell a pointer from a 64-bit integer, and a wrong guess would cost the process its
// card. So the compiler is asked: the symbol of capstan_probe<decltype(capstan_kinds_of(kernel))>
// has "Lb1E" or "Lb0E" for each parameter, by whether it is a pointer.
constexpr std::string_view kProbe = R"(
template <class> struct capstan_is_pointer { static constexpr bool value = false; };
template <class capstan_type> struct capstan_is_pointer<capstan_type*> {
  static constexpr bool value = true;
};
template <bool...> struct capstan_kinds {};
template <class... capstan_types> __device__
capstan_kinds<capstan_is_pointer<capstan_types>::value...> capstan_kinds_of(void (*)(capstan_types...));
template <class> __global__ void capstan_probe() {}
)";

void check(nvrtcResult code, const char* action) {
  if (code == NVRTC_SUCCESS) return;
  fail(code == NVRTC_ERROR_OUT_OF_MEMORY ? Status::kOutOfMemory : Status::kDevice,
       "NVRTC could not {}: {}", action, nvrtcGetErrorString(code));
}

// Each "name(.param ..., .param ...)", after its kEntry.
std::string declarations_in(std::string_view ptx) {
  std::string declarations;
  for (size_t at = ptx.find(kEntry); at != std::string_view::npos; at = ptx.find(kEntry, at + 1))
    declarations += ptx.substr(at, ptx.find(')', at) - at + 1);
  return declarations;
}

// Of ".param .f32 name", ".param .u64 .ptr .align 1 name" or ".param .align 4 .b8 name[16]".
int64_t bytes_of(const std::string& parameter) {
  if (const size_t bracket = parameter.find('['); bracket != std::string::npos)
    return std::strtoll(&parameter[bracket + 1], nullptr, 10);
  const size_t bits = parameter.find_first_of("0123456789");
  return bits == std::string::npos ? 0 : std::strtoll(&parameter[bits], nullptr, 10) / 8;
}

// Before 12.6.2, compiling leaves the thread in the C locale, and the whole process's numbers too.
class KeptLocale {
 public:
  KeptLocale() = default;
  KeptLocale(const KeptLocale&) = delete;
  KeptLocale& operator=(const KeptLocale&) = delete;

  ~KeptLocale() {
#ifdef __linux__
    uselocale(threads_);
#endif
    // A "C" that was seen during another thread's compilation is not the host's choice.
    if (numbers_ != "C" && numbers_ != std::setlocale(LC_NUMERIC, nullptr))
      std::setlocale(LC_NUMERIC, numbers_.c_str());
  }

 private:
#ifdef __linux__
  locale_t threads_ = uselocale(nullptr);
#endif
  std::string numbers_ = std::setlocale(LC_NUMERIC, nullptr);
};

class Compilation {
 public:
  explicit Compilation(const std::string& source) {
    check(nvrtcCreateProgram(&program_, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
          "take a kernel's source");
  }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() { nvrtcDestroyProgram(&program_); }

  void want_symbol(const std::string& expression) {
    check(nvrtcAddNameExpression(program_, expression.c_str()), "take a kernel's name");
  }

  // False if the source is at fault.
  bool run(Target target, bool is_generated) {
    const std::string architecture =
        text("--gpu-architecture={}_{}", target.is_ptx ? "compute" : "sm", target.architecture);
    std::vector<const char*> options = {architecture.c_str(), "--std=c++17"};
    // Division and square roots are correctly rounded by default.
    if (is_generated) options.push_back("--fmad=false");
    const KeptLocale kept;
    const nvrtcResult code =
        nvrtcCompileProgram(program_, static_cast<int>(options.size()), options.data());
    if (code == NVRTC_ERROR_COMPILATION) return false;
    check(code, "compile");
    return true;
  }

  std::string log() const {
    std::string log = read(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    log.resize(std::min(log.size(), log.find('\0')));
    return log;
  }

  Code code(Target target) const {
    std::string ptx = read(nvrtcGetPTXSize, nvrtcGetPTX);
    std::string declarations = declarations_in(ptx);
    return {std::move(declarations),
            target.is_ptx ? std::move(ptx) : read(nvrtcGetCUBINSize, nvrtcGetCUBIN)};
  }

  std::string symbol(const std::string& expression) const {
    const char* symbol = nullptr;
    check(nvrtcGetLoweredName(program_, expression.c_str(), &symbol), "name a kernel");
    return symbol;
  }

 private:
  std::string read(nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                   nvrtcResult (*get)(nvrtcProgram, char*)) const {
    size_t size = 0;
    check(get_size(program_, &size), "give its output");
    std::string output(size, '\0');
    check(get(program_, output.data()), "give its output");
    return output;
  }

  nvrtcProgram program_ = nullptr;
};

}  // namespace

Target target_for(int architecture) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count), "list its architectures");
  std::vector<int> known(count);  // in ascending order
  check(nvrtcGetSupportedArchs(known.data()), "list its architectures");
  const auto newer = std::upper_bound(known.begin(), known.end(), architecture);
  if (newer == known.begin()) {
    fail(Status::kUnavailable, "the card is sm_{}, but {} needs sm_{} or later", architecture,
         compiler_name(), known.at(0));
  }
  return {.architecture = newer[-1], .is_ptx = newer[-1] != architecture};
}

std::string compiler_name() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor), "give its version");
  return text("NVRTC {}.{}", major, minor);
}

// The driver takes an image without its length, so the length is checked here.
std::string Code::to_binary() const {
  return text("{}{}\n{}", kBinaryTag, image.size(), declarations) + '\0' + image;
}

Code Code::from_binary(std::string_view binary) {
  const size_t end = binary.find('\0');
  if (end != std::string_view::npos) {
    const std::string_view image = binary.substr(end + 1);
    const std::string heading = text("{}{}\n", kBinaryTag, image.size());
    if (binary.starts_with(heading))
      return {std::string(binary.substr(heading.size(), end - heading.size())), std::string(image)};
  }
  fail(Status::kCompilation, "the binary is damaged, or is not the CUDA plug-in's");
}

plugin::Signature Code::signature_of(const std::string& symbol) const {
  const std::string heading = text("{}{}(", kEntry, symbol);
  const size_t at = declarations.find(heading);
  if (at == std::string::npos)
    fail(Status::kInvalidArgument, "the source has no kernel named {}", quote(symbol));
  const std::string_view rest = std::string_view(declarations).substr(at + heading.size());
  plugin::Signature signature{.name = symbol};
  for (const std::string_view parameter : split(rest.substr(0, rest.find(')')), ',')) {
    if (parameter.find(".param") != std::string_view::npos)
      signature.parameters.push_back({.bytes = bytes_of(std::string(parameter))});
  }
  return signature;
}

Code compile(const std::string& source, Target target, bool is_generated) {
  Compilation compilation(source);
  if (!compilation.run(target, is_generated))
    fail(Status::kCompilation, "the CUDA C did not compile:\n{}", compilation.log());
  return compilation.code(target);
}

NamedKernel compile_kernel(const std::string& source, Target target, const std::string& name) {
  const std::string probe = text("capstan_probe<decltype(capstan_kinds_of({}))>", name);
  Compilation compilation(text("{}\n{}", source, kProbe));
  compilation.want_symbol(name);
  compilation.want_symbol(probe);
  if (!compilation.run(target, false)) {
    fail(Status::kInvalidArgument, "the source has no kernel named {}:\n{}", quote(name),
         compilation.log());
  }
  NamedKernel kernel{.code = compilation.code(target), .symbol = compilation.symbol(name)};
  kernel.signature = kernel.code.signature_of(kernel.symbol);
  kernel.signature.name = name;
  const std::string kinds = compilation.symbol(probe);
  size_t at = 0;
  for (plugin::Parameter& parameter : kernel.signature.parameters) {
    using enum plugin::Parameter::Kind;
    at = kinds.find("Lb", at + 1);
    if (at == std::string::npos) break;
    parameter.kind = kinds[at + 2] == '1' ? kPointer : kValue;
  }
  return kernel;
}

}  // namespace capstan::cuda
