// A plugin that calls itself a TPU, with two chips for each host, and is XLA's CPU plugin underneath.
//
// Given a key-value store, it has the chips of all the processes that MPICH's launcher has started, and can address
// only its own. To run a program on a mesh, the hosts pass their arguments through the store, and each computes all of
// it.

#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <list>
#include <span>
#include <string>
#include <vector>

#define CALL(function, ...) checked(cpu().function, function##_Args{function##_Args_STRUCT_SIZE, nullptr, __VA_ARGS__})

namespace {

constexpr int kChipsPerHost = 2;
constexpr int kPatienceInMilliseconds = 60'000;

PJRT_Client_Create_Args created;
int rank = 0;
int runs = 0;

const PJRT_Api& cpu() {
  static const auto get = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "GetPjrtApi"));
  return *get();
}

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the mock TPU expected %s\n", what);
  std::abort();
}

template <class Args>
Args checked(PJRT_Error* (*function)(Args*), Args args) {
  expect(function(&args) == nullptr, "a call to succeed");
  return args;
}

// An error is its code.
PJRT_CallbackError make_error = [](PJRT_Error_Code code, const char* /*message*/, size_t /*size*/) {
  return reinterpret_cast<PJRT_Error*>(static_cast<intptr_t>(code));  // NOLINT(performance-no-int-to-ptr)
};

void put(const std::string& key, const std::string& value) {
  checked(created.kv_put_callback, {PJRT_KeyValuePutCallback_Args_STRUCT_SIZE, nullptr, key.data(), key.size(),
                                    value.data(), value.size(), &make_error, created.kv_put_user_arg});
}

std::string get(const std::string& key) {
  const auto found =
      checked(created.kv_get_callback, {PJRT_KeyValueGetCallback_Args_STRUCT_SIZE, nullptr, key.data(), key.size(),
                                        kPatienceInMilliseconds, &make_error, created.kv_get_user_arg});
  std::string value(found.value, found.value_size);
  found.value_deleter_callback(found.value);
  return value;
}

void expect_absent_key_to_fail() {
  PJRT_KeyValueTryGetCallback_Args at_once{
      PJRT_KeyValueTryGetCallback_Args_STRUCT_SIZE, nullptr, "?", 1, &make_error, created.kv_try_get_user_arg};
  expect(created.kv_try_get_callback(&at_once) == make_error(PJRT_Error_Code_NOT_FOUND, "", 0), "NOT_FOUND");
  PJRT_KeyValueGetCallback_Args soon{
      PJRT_KeyValueGetCallback_Args_STRUCT_SIZE, nullptr, "?", 1, 1, &make_error, created.kv_get_user_arg};
  expect(created.kv_get_callback(&soon) == make_error(PJRT_Error_Code_DEADLINE_EXCEEDED, "", 0), "DEADLINE_EXCEEDED");
}

int host_of(PJRT_DeviceDescription* description) {
  return CALL(PJRT_DeviceDescription_Id, description).id / kChipsPerHost;
}
bool is_local(PJRT_Device* device) {
  return host_of(CALL(PJRT_Device_GetDescription, device).device_description) == rank;
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  created = *args;
  int hosts = 1;
  if (args->kv_get_callback) {
    rank = std::stoi(std::getenv("PMI_RANK"));
    hosts = std::stoi(std::getenv("PMI_SIZE"));
    expect_absent_key_to_fail();
  }
  const std::string name = "cpu_device_count";
  PJRT_NamedValue chips{PJRT_NamedValue_STRUCT_SIZE, nullptr, name.data(), name.size(), PJRT_NamedValue_kInt64, {}, 1};
  chips.int64_value = int64_t{kChipsPerHost} * hosts;
  args->client = created.client = CALL(PJRT_Client_Create, &chips, 1).client;
  return nullptr;
}

template <auto kList, class Args>
PJRT_Error* list_local_devices(Args* args) {
  static auto& lists = *new std::list<std::vector<PJRT_Device*>>;
  *args = checked(cpu().*kList, *args);
  std::vector<PJRT_Device*>& local = lists.emplace_back();
  std::ranges::copy_if(std::span(args->addressable_devices, args->num_addressable_devices), std::back_inserter(local),
                       is_local);
  args->addressable_devices = local.data();
  args->num_addressable_devices = local.size();
  return nullptr;
}

std::string download(PJRT_Buffer* buffer) {
  std::string bytes(CALL(PJRT_Buffer_ToHostBuffer, buffer).dst_size, '\0');
  CALL(PJRT_Event_Await, CALL(PJRT_Buffer_ToHostBuffer, buffer, nullptr, bytes.data(), bytes.size()).event);
  return bytes;
}

PJRT_Buffer* upload_like(PJRT_Buffer* model, const std::string& bytes, PJRT_Device* device) {
  const auto shape = CALL(PJRT_Buffer_Dimensions, model);
  return CALL(PJRT_Client_BufferFromHostBuffer, created.client, bytes.data(), CALL(PJRT_Buffer_ElementType, model).type,
              shape.dims, shape.num_dims, nullptr, 0, PJRT_HostBufferSemantics_kImmutableOnlyDuringCall, device)
      .buffer;
}

// What it makes for the other hosts' chips is never freed.
PJRT_Error* execute(PJRT_LoadedExecutable_Execute_Args* args) {
  const auto all = CALL(PJRT_LoadedExecutable_AddressableDevices, args->executable);
  const std::span devices(all.addressable_devices, all.num_addressable_devices);
  expect(std::ranges::count_if(devices, is_local) == static_cast<ptrdiff_t>(args->num_devices), "only local arguments");
  if (devices.size() == args->num_devices) return cpu().PJRT_LoadedExecutable_Execute(args);

  const auto key = [run = ++runs](size_t place, size_t i) {
    return std::to_string(run) + "/" + std::to_string(place) + "/" + std::to_string(i);
  };
  std::vector<PJRT_Buffer* const*> inputs(devices.size());
  std::vector<PJRT_Buffer**> outputs(devices.size());
  for (size_t place = 0, own = 0; place < devices.size(); ++place) {
    if (!is_local(devices[place])) continue;
    inputs[place] = args->argument_lists[own];
    outputs[place] = args->output_lists[own++];
    for (size_t i = 0; i < args->num_args; ++i) put(key(place, i), download(inputs[place][i]));
  }
  const size_t results =
      CALL(PJRT_Executable_NumOutputs, CALL(PJRT_LoadedExecutable_GetExecutable, args->executable).executable)
          .num_outputs;
  std::list<std::vector<PJRT_Buffer*>> remote;
  for (size_t place = 0; place < devices.size(); ++place) {
    if (is_local(devices[place])) continue;
    std::vector<PJRT_Buffer*>& fetched = remote.emplace_back();
    for (size_t i = 0; i < args->num_args; ++i)
      fetched.push_back(upload_like(args->argument_lists[0][i], get(key(place, i)), devices[place]));
    inputs[place] = fetched.data();
    outputs[place] = remote.emplace_back(results).data();
  }
  std::vector<PJRT_Event*> events(devices.size());
  CALL(PJRT_LoadedExecutable_Execute, args->executable, args->options, inputs.data(), devices.size(), args->num_args,
       outputs.data(), events.data());
  std::copy_n(events.begin(), args->num_devices, args->device_complete_events);
  return nullptr;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  static PJRT_Api api = cpu();
  api.PJRT_Client_Create = create_client;
  api.PJRT_Client_AddressableDevices = list_local_devices<&PJRT_Api::PJRT_Client_AddressableDevices>;
  api.PJRT_LoadedExecutable_AddressableDevices =
      list_local_devices<&PJRT_Api::PJRT_LoadedExecutable_AddressableDevices>;
  api.PJRT_LoadedExecutable_Execute = execute;
  api.PJRT_Client_PlatformName = [](PJRT_Client_PlatformName_Args* args) -> PJRT_Error* {
    args->platform_name = "tpu";
    args->platform_name_size = 3;
    return nullptr;
  };
  api.PJRT_DeviceDescription_ProcessIndex = [](PJRT_DeviceDescription_ProcessIndex_Args* args) -> PJRT_Error* {
    args->process_index = host_of(args->device_description);
    return nullptr;
  };
  api.PJRT_Client_BufferFromHostBuffer = [](PJRT_Client_BufferFromHostBuffer_Args* args) {
    expect(is_local(args->device), "an upload to be for a local chip");
    return cpu().PJRT_Client_BufferFromHostBuffer(args);
  };
  return &api;
}
