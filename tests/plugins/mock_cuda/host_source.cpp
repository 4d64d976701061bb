// The linker's --wrap sends the plug-in's calls here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#include "plugins/mock_cuda/host_source.h"

#include <nvrtc.h>

#include <algorithm>
#include <clocale>
#include <cstring>
#include <string>
#include <vector>

#include "base/text.h"
#include "plugins/mock_cuda/machine.h"

extern "C" {
decltype(nvrtcCreateProgram) __real_nvrtcCreateProgram;
decltype(nvrtcAddNameExpression) __real_nvrtcAddNameExpression;
decltype(nvrtcCompileProgram) __real_nvrtcCompileProgram;
decltype(nvrtcGetPTXSize) __real_nvrtcGetPTXSize;
decltype(nvrtcGetPTX) __real_nvrtcGetPTX;
decltype(nvrtcGetCUBINSize) __real_nvrtcGetCUBINSize;
}

namespace capstan::mock {
namespace {

// Of the program that this thread created last.
thread_local std::string source;
thread_local std::vector<std::string> expressions;

std::string real_ptx(nvrtcProgram program) {
  size_t size = 0;
  expect(__real_nvrtcGetPTXSize(program, &size) == NVRTC_SUCCESS && size > 0, "NVRTC gives PTX");
  std::string ptx(size, '\0');
  __real_nvrtcGetPTX(program, ptx.data());
  ptx.pop_back();
  return ptx;
}

// Exports the kernels that were named or, if none was, all that have C linkage.
std::string host_source(nvrtcProgram program) {
  std::string host = text("{}{}\n", kHostSourceMark, source);
  for (const std::string& expression : expressions) {
    const char* symbol = nullptr;
    expect(nvrtcGetLoweredName(program, expression.c_str(), &symbol) == NVRTC_SUCCESS,
           "NVRTC names a kernel");
    host += text("MOCK_EXPORT({}, {})\n", symbol, expression);
  }
  if (!expressions.empty()) return host;
  constexpr std::string_view kEntry = ".entry ";
  const std::string ptx = real_ptx(program);
  for (size_t at = ptx.find(kEntry); at != std::string::npos; at = ptx.find(kEntry, at)) {
    at += kEntry.size();
    const std::string symbol = ptx.substr(at, ptx.find('(', at) - at);
    if (!symbol.starts_with("_Z")) host += text("MOCK_EXPORT({0}, {0})\n", symbol);
  }
  return host;
}

std::string ptx_image(nvrtcProgram program) {
  const Call call;
  capstan_mock_controls()->last_ptx = real_ptx(program);
  return capstan_mock_controls()->last_ptx + host_source(program);
}

std::string cubin_image(nvrtcProgram program) {
  size_t size = 0;
  expect(__real_nvrtcGetCUBINSize(program, &size) == NVRTC_SUCCESS && size > 0,
         "NVRTC gives a cubin");
  return host_source(program);
}

nvrtcResult give_size(const std::string& image, size_t* size) {
  *size = image.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& image, char* to) {
  std::copy_n(image.c_str(), image.size() + 1, to);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

nvrtcResult __wrap_nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char* name,
                                      int count, const char* const* headers,
                                      const char* const* header_names) {
  source = text;
  expressions.clear();
  return __real_nvrtcCreateProgram(program, text, name, count, headers, header_names);
}

nvrtcResult __wrap_nvrtcAddNameExpression(nvrtcProgram program, const char* expression) {
  expressions.emplace_back(expression);
  return __real_nvrtcAddNameExpression(program, expression);
}

// It changes the locale as NVRTC 12.0 does.
nvrtcResult __wrap_nvrtcCompileProgram(nvrtcProgram program, int count,
                                       const char* const* options) {
  static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
  uselocale(plain);
  if (std::strcmp(std::setlocale(LC_NUMERIC, nullptr), "C") != 0) std::setlocale(LC_NUMERIC, "C");
  return __real_nvrtcCompileProgram(program, count, options);
}

nvrtcResult __wrap_nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return give_size(ptx_image(program), size);
}

nvrtcResult __wrap_nvrtcGetPTX(nvrtcProgram program, char* to) {
  return give(ptx_image(program), to);
}

nvrtcResult __wrap_nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return give_size(cubin_image(program), size);
}

nvrtcResult __wrap_nvrtcGetCUBIN(nvrtcProgram program, char* to) {
  return give(cubin_image(program), to);
}

}  // extern "C"

}  // namespace capstan::mock
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
