#include "core/runtime/pjrt.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "core/runtime/types/error.h"

namespace offload::runtime::pjrt {
namespace {

constexpr std::pair<ElementType, PJRT_Buffer_Type> kTypes[] = {
    {ElementType::kPred, PJRT_Buffer_Type_PRED}, {ElementType::kS8, PJRT_Buffer_Type_S8},
    {ElementType::kS16, PJRT_Buffer_Type_S16},   {ElementType::kS32, PJRT_Buffer_Type_S32},
    {ElementType::kS64, PJRT_Buffer_Type_S64},   {ElementType::kF16, PJRT_Buffer_Type_F16},
    {ElementType::kBF16, PJRT_Buffer_Type_BF16}, {ElementType::kF32, PJRT_Buffer_Type_F32},
    {ElementType::kF64, PJRT_Buffer_Type_F64},
};

PJRT_NamedValue named_value(const std::string& name, const Setting& setting) {
  PJRT_NamedValue named{
      .struct_size = PJRT_NamedValue_STRUCT_SIZE, .name = name.data(), .name_size = name.size(), .value_size = 1};
  if (const auto* text = get_if<std::string>(&setting)) {
    named.type = PJRT_NamedValue_kString;
    named.string_value = text->data();
    named.value_size = text->size();
  } else if (const auto* flag = get_if<bool>(&setting)) {
    named.type = PJRT_NamedValue_kBool;
    named.bool_value = *flag;
  } else {
    named.type = PJRT_NamedValue_kInt64;
    named.int64_value = get<int64_t>(setting);
  }
  return named;
}

}  // namespace

void check(const PJRT_Api& api, PJRT_Error* error) {
  if (error == nullptr) return;
  auto args = OFFLOAD_PJRT_ARGS(PJRT_Error_Message, .error = error);
  api.PJRT_Error_Message(&args);
  const std::string message(args.message, args.message_size);  // The original dies with the error.
  auto kind = OFFLOAD_PJRT_ARGS(PJRT_Error_GetCode, .error = error);
  discard(api, api.PJRT_Error_GetCode(&kind));
  discard(api, error);
  if (kind.code == PJRT_Error_Code_RESOURCE_EXHAUSTED) throw OutOfMemory(message);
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

PJRT_Program program_of(std::string_view stablehlo) {
  constexpr std::string_view kFormat = "mlir";
  return {.struct_size = PJRT_Program_STRUCT_SIZE,
          .code = const_cast<char*>(stablehlo.data()),  // Only other entry points write through it.
          .code_size = stablehlo.size(),
          .format = kFormat.data(),
          .format_size = kFormat.size()};
}

std::vector<PJRT_NamedValue> named_values(const Settings& settings) {
  std::vector<PJRT_NamedValue> values;
  for (const auto& [name, setting] : settings) values.push_back(named_value(name, setting));
  return values;
}

Chip describe(const PJRT_Api& api, PJRT_DeviceDescription* description) {
  const auto kind = OFFLOAD_PJRT_CALL(api, PJRT_DeviceDescription_Kind, .device_description = description);
  Chip chip{OFFLOAD_PJRT_CALL(api, PJRT_DeviceDescription_Id, .device_description = description).id,
            {kind.device_kind, kind.device_kind_size}};
  chip.host =
      OFFLOAD_PJRT_CALL(api, PJRT_DeviceDescription_ProcessIndex, .device_description = description).process_index;
  const auto found = OFFLOAD_PJRT_CALL(api, PJRT_DeviceDescription_Attributes, .device_description = description);
  for (const PJRT_NamedValue& attribute : std::span(found.attributes, found.num_attributes)) {
    if (name_of(attribute) == "device_memory_bytes_limit" && attribute.type == PJRT_NamedValue_kInt64) {
      chip.memory = attribute.int64_value;
    }
  }
  return chip;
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
