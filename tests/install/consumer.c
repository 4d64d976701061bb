/* Prints the version of the installed library, once it has matched the header and done some work.
 */
#include <capstan.h>
#include <stdio.h>

int main(void) {
  float sum = 1;
  const float addend = 2;
  const int64_t executor = create_executor(false);
  const bool works = executor != 0 && capstan_abi_version() == CAPSTAN_ABI_VERSION &&
                     add_pointers(&sum, &addend, 1) == CAPSTAN_OK && sum == 3;
  free_executor(executor);
  if (!works) return 1;
  puts(capstan_version());
  return 0;
}
