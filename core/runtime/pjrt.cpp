#include "core/runtime/pjrt.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "core/runtime/error.h"

namespace offload::runtime::pjrt {
namespace {

constexpr std::pair<ElementType, PJRT_Buffer_Type> kTypes[] = {
    {ElementType::kPred, PJRT_Buffer_Type_PRED}, {ElementType::kS8, PJRT_Buffer_Type_S8},
    {ElementType::kS16, PJRT_Buffer_Type_S16},   {ElementType::kS32, PJRT_Buffer_Type_S32},
    {ElementType::kS64, PJRT_Buffer_Type_S64},   {ElementType::kF16, PJRT_Buffer_Type_F16},
    {ElementType::kBF16, PJRT_Buffer_Type_BF16}, {ElementType::kF32, PJRT_Buffer_Type_F32},
    {ElementType::kF64, PJRT_Buffer_Type_F64},
};

}  // namespace

void check(const PJRT_Api& api, PJRT_Error* error) {
  if (error == nullptr) return;
  auto args = OFFLOAD_PJRT_ARGS(PJRT_Error_Message, .error = error);
  api.PJRT_Error_Message(&args);
  const std::string message(args.message, args.message_size);  // The original dies with the error.
  discard(api, error);
  throw Error(message);
}

void discard(const PJRT_Api& api, PJRT_Error* error) noexcept {
  if (error == nullptr) return;
  auto args = OFFLOAD_PJRT_ARGS(PJRT_Error_Destroy, .error = error);
  api.PJRT_Error_Destroy(&args);
}

void await(const PJRT_Api& api, PJRT_Event* event) {
  const Handle<PJRT_Event> owned(event, Owner{.api = &api});
  OFFLOAD_PJRT_CALL(api, PJRT_Event_Await, .event = owned.get());
}

PJRT_Buffer_Type to_buffer_type(ElementType element) {
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == element) return theirs;
  }
  throw Error("invalid element type");
}

ElementType to_element_type(PJRT_Buffer_Type type) {
  for (const auto& [ours, theirs] : kTypes) {
    if (theirs == type) return ours;
  }
  throw Error(fmt::format("unsupported element type (PJRT_Buffer_Type {})", static_cast<int>(type)));
}

}  // namespace offload::runtime::pjrt
