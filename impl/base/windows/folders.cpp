#include "base/windows/api.h"
// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

#include <array>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"

namespace capstan {
namespace {

namespace fs = std::filesystem;

constexpr ACCESS_MASK kChanges = FILE_ADD_FILE | FILE_APPEND_DATA | FILE_DELETE_CHILD | WRITE_DAC |
                                 WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

class CurrentUser {
 public:
  CurrentUser() {
    HANDLE token = nullptr;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return;
    DWORD size = 0;
    if (GetTokenInformation(token, TokenUser, buffer_.data(), sizeof buffer_, &size))
      id_ = reinterpret_cast<const TOKEN_USER*>(buffer_.data())->User.Sid;
    CloseHandle(token);
  }
  CurrentUser(const CurrentUser&) = delete;
  CurrentUser& operator=(const CurrentUser&) = delete;

  PSID id() const { return id_; }  // null if it is unknown

  // The system and its administrators count as root does.
  bool trusts(PSID other) const {
    return id_ != nullptr && other != nullptr &&
           (EqualSid(other, id_) || IsWellKnownSid(other, WinLocalSystemSid) ||
            IsWellKnownSid(other, WinBuiltinAdministratorsSid) ||
            IsWellKnownSid(other, WinCreatorOwnerSid) ||
            IsWellKnownSid(other, WinCreatorOwnerRightsSid));
  }

 private:
  alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> buffer_{};
  PSID id_ = nullptr;
};

bool lets_others_write(PACL list, const CurrentUser& user) {
  if (list == nullptr) return true;
  for (DWORD index = 0; index < list->AceCount; ++index) {
    void* found = nullptr;
    if (!GetAce(list, index, &found)) return true;
    auto* const entry = static_cast<ACCESS_ALLOWED_ACE*>(found);
    if (entry->Header.AceType == ACCESS_DENIED_ACE_TYPE || (entry->Mask & kChanges) == 0) continue;
    if (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE || !user.trusts(&entry->SidStart))
      return true;
  }
  return false;
}

}  // namespace

fs::path user_cache_folder() {
  const fs::path folder = to_path(environment_variable("LOCALAPPDATA"));
  return folder.is_absolute() ? folder : fs::path();
}

bool is_private_folder(const fs::path& folder) {
  PSID owner = nullptr;
  PACL list = nullptr;
  PSECURITY_DESCRIPTOR whole = nullptr;
  std::error_code error;
  if (!fs::is_directory(folder, error) ||
      GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT,
                            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, nullptr,
                            &list, nullptr, &whole) != ERROR_SUCCESS) {
    return false;
  }
  const AtExit free([&] { LocalFree(whole); });
  const CurrentUser user;
  return user.trusts(owner) && !lets_others_write(list, user);
}

bool make_private_folder(const fs::path& folder) {
  const CurrentUser user;
  wchar_t* name = nullptr;
  SECURITY_ATTRIBUTES security{sizeof security, nullptr, FALSE};
  const AtExit free([&] {
    LocalFree(name);
    LocalFree(security.lpSecurityDescriptor);
  });
  if (user.id() == nullptr || !ConvertSidToStringSidW(user.id(), &name)) return false;
  // Nothing from its parent, and everything for this user, in it and in what it holds.
  const std::wstring rules = L"D:P(A;OICI;FA;;;" + std::wstring(name) + L")";
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(
          rules.c_str(), SDDL_REVISION_1, &security.lpSecurityDescriptor, nullptr)) {
    return false;
  }
  fs::path ancestor = folder.root_path();
  for (const fs::path& part : folder.relative_path())
    CreateDirectoryW((ancestor /= part).c_str(), &security);
  return is_private_folder(folder);
}

}  // namespace capstan
