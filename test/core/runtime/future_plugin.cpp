// A plugin of the next major version. Its functions are all null, so calling any of them would crash the test.

#include <pjrt_c_api.h>

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  static PJRT_Api api{};
  api.struct_size = PJRT_Api_STRUCT_SIZE;
  api.pjrt_api_version.major_version = PJRT_API_MAJOR + 1;
  return &api;
}
