// The calling convention of the PJRT C API. Private to core/runtime.

#pragma once

#include <pjrt_c_api.h>

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/runtime/handle.h"
#include "core/runtime/types/chip.h"
#include "core/runtime/types/compile_options.h"
#include "core/runtime/types/shape.h"

// The argument struct of `function`: its size set, the given designated initializers applied, and the rest zero.
#define OFFLOAD_PJRT_ARGS(function, ...) \
  function##_Args { .struct_size = function##_Args_STRUCT_SIZE __VA_OPT__(, ) __VA_ARGS__ }

// Calls `function`, throws its error if it has one, and yields the argument struct with the outputs filled in.
#define OFFLOAD_PJRT_CALL(api, function, ...) \
  ::offload::runtime::pjrt::call(api, (api).function, OFFLOAD_PJRT_ARGS(function, __VA_ARGS__))

namespace offload::runtime::pjrt {

// Both take ownership of `error`, which is null on success.
void check(const PJRT_Api& api, PJRT_Error* error);
void discard(const PJRT_Api& api, PJRT_Error* error) noexcept;

template <typename Args>
Args call(const PJRT_Api& api, PJRT_Error* (*function)(Args*), Args args) {
  // A newer plugin has appended fields, and does not always look at `struct_size` before it uses them.
  struct {
    Args known;
    std::array<std::byte, 128> appended{};
  } padded{args};
  check(api, function(&padded.known));
  return padded.known;
}

// Takes ownership of `event`, blocks until it is ready, and throws the failure that it carries, if any.
void await(const PJRT_Api& api, PJRT_Event* event);

PJRT_Program program_of(std::string_view stablehlo);
// They point into `settings`.
std::vector<PJRT_NamedValue> named_values(const Settings& settings);
Chip describe(const PJRT_Api& api, PJRT_DeviceDescription* description);
inline std::string_view name_of(const PJRT_NamedValue& value) { return {value.name, value.name_size}; }

PJRT_Buffer_Type to_buffer_type(ElementType element);
ElementType to_element_type(PJRT_Buffer_Type type);

}  // namespace offload::runtime::pjrt
