#include "core/capi/offload.h"

#include <fmt/format.h>

#include <deque>
#include <memory>
#include <new>

#include "core/backend/queue.h"
#include "core/formats/safetensors.h"
#include "core/runtime/types/error.h"
#include "core/saved/outputs.h"
#include "core/saved/runner.h"
#include "core/saved/show.h"

namespace offload::capi {
namespace {

using formats::DType;
using formats::Error;
using formats::Tensor;

static_assert(OFFLOAD_FLOAT16 == static_cast<int>(DType::kF16) &&
              OFFLOAD_COMPLEX_FLOAT64 == static_cast<int>(DType::kC128));

thread_local std::string message;

// The saved program's own exception.
struct Threw : std::runtime_error {
  using std::runtime_error::runtime_error;
};

offload_status guarded(const auto& action) {
  const auto fail = [](offload_status status, const char* why) { return message = why, status; };
  try {
    action();
    return OFFLOAD_OK;
  } catch (const Threw& error) {
    return fail(OFFLOAD_THREW, error.what());
  } catch (const Error& error) {
    return fail(OFFLOAD_BAD_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(OFFLOAD_OUT_OF_MEMORY, "out of memory");
  } catch (const runtime::OutOfMemory& error) {
    return fail(OFFLOAD_OUT_OF_MEMORY, error.what());
  } catch (const runtime::Error& error) {
    return fail(OFFLOAD_DEVICE_ERROR, error.what());
  } catch (const std::exception& error) {
    return fail(OFFLOAD_INTERNAL_ERROR, error.what());
  }
}

template <class T>
T* required(T* pointer, std::string_view what) {
  return pointer ? pointer : throw Error(fmt::format("{} is null", what));
}

// It refers to the caller's data.
Tensor tensor_of(const offload_tensor& given) {
  const auto code = formats::load<uint32_t>(reinterpret_cast<const char*>(&given.type));  // C lets it hold anything
  if (code > OFFLOAD_COMPLEX_FLOAT64) throw Error(fmt::format("{} has the unknown type {}", given.name, code));
  Tensor tensor{static_cast<DType>(code), {}, formats::Order::kColumnMajor, {}};
  if (given.rank > 0) tensor.dims.assign(required(given.dims, "an array's dims"), given.dims + given.rank);
  const size_t size = formats::byte_count(tensor.dims, info(tensor.dtype).size);
  if (size > 0) tensor.bytes.view = {static_cast<const char*>(required(given.data, "an input's data")), size};
  return tensor;
}

// Tensors for C to look at, and what their pointers lead to.
class TensorList {
 public:
  void add(std::string name, Tensor tensor) {
    const auto& [own_name, own] = owned_.emplace_back(std::move(name), std::move(tensor));
    views_.push_back(
        {own_name.c_str(), static_cast<offload_type>(own.dtype), own.dims.size(), own.dims.data(), own.bytes.data()});
  }

  const offload_tensor* list(size_t* count) const {
    if (count) *count = views_.size();
    return views_.data();
  }

 private:
  std::deque<std::pair<std::string, Tensor>> owned_;
  std::vector<offload_tensor> views_;
};

class Program {
 public:
  Program(const char* path, const backend::Device& device)
      : saved_(saved::read_program(path)), runner_(saved_, device) {
    bool has_weights = true;
    for (const saved::Port& port : ports_of(saved_)) {
      const saved::Input& input = saved_.inputs[port.input];
      has_weights &= input.role != saved::Input::Role::kWeight || input.contents.has_value();
      if (port.is_read && input.role == saved::Input::Role::kArgument) {
        inputs_.add(port.name, {port.slice.dtype, port.slice.dims, formats::Order::kColumnMajor, {}});
      }
    }
    if (has_weights) set_weights({});
  }

  const TensorList& inputs() const { return inputs_; }

  void set_weights(saved::Tensors weights) {
    saved::Binding binding(saved_);
    for (auto& [name, tensor] : weights) {
      tensor = in_order(std::move(tensor), formats::Order::kColumnMajor);
      binding.give(name, tensor);
    }
    runner_.keep(binding.held());
    weights_ = std::move(weights);
  }

  void call(std::span<const offload_tensor> inputs, uint64_t seed, TensorList& outputs) const {
    saved::Binding binding(saved_);
    for (const auto& [name, tensor] : weights_) binding.give(name, tensor);
    for (const offload_tensor& input : inputs) {
      const std::string name = required(input.name, "an input's name");
      if (saved_.inputs[binding.port(name).input].role == saved::Input::Role::kWeight) {
        throw Error(name + " is a weight: give it to offload_set_weights");
      }
      binding.give(name, tensor_of(input));
    }
    saved::Results results = runner_.run(binding.all(seed));
    backend::synchronize();
    const saved::State state = results.state(saved_);
    if (state.threw()) throw Threw(show_exception(state, state.at(*saved_.thrown)));
    for (const saved::Output& output : outputs_of(state).tensors) {
      Tensor tensor = in_order(read(state, output), formats::Order::kColumnMajor);
      const bool is_own = tensor.bytes.owner && output.source.kind == saved::Source::Kind::kResult;
      if (!is_own) tensor.bytes = formats::copy_of(tensor.bytes.view);
      outputs.add(output.name, std::move(tensor));
    }
  }

 private:
  saved::Program saved_;
  saved::Runner runner_;
  saved::Tensors weights_;  // those that are not the file's
  TensorList inputs_;
};

}  // namespace
}  // namespace offload::capi

using namespace offload;
using namespace offload::capi;

// The handles are never defined: each is one of the classes above.

const char* offload_message() { return message.c_str(); }

offload_status offload_open(const char* path, const char* device, offload_program** program) {
  return guarded([&] {
    *required(program, "the place for the program") = nullptr;
    const backend::Device& chosen = device ? backend::Device::open(device) : backend::Device::best();
    *program = reinterpret_cast<offload_program*>(new Program(required(path, "the path"), chosen));
  });
}

void offload_close(offload_program* program) { delete reinterpret_cast<Program*>(program); }

offload_status offload_set_weights(offload_program* program, const char* path) {
  return guarded([&] {
    auto* own = reinterpret_cast<Program*>(required(program, "the program"));
    saved::Tensors weights = formats::read_safetensors(required(path, "the path")).tensors;
    formats::in_file(path, [&] { own->set_weights(std::move(weights)); });
  });
}

const offload_tensor* offload_list_inputs(const offload_program* program, size_t* count) {
  return program ? reinterpret_cast<const Program*>(program)->inputs().list(count) : TensorList().list(count);
}

offload_status offload_call(const offload_program* program, const offload_tensor* inputs, size_t count, uint64_t seed,
                            offload_outputs** outputs) {
  return guarded([&] {
    *required(outputs, "the place for the outputs") = nullptr;
    if (count > 0) required(inputs, "the list of inputs");
    auto list = std::make_unique<TensorList>();
    reinterpret_cast<const Program*>(required(program, "the program"))->call({inputs, count}, seed, *list);
    *outputs = reinterpret_cast<offload_outputs*>(list.release());
  });
}

const offload_tensor* offload_list_outputs(const offload_outputs* outputs, size_t* count) {
  return outputs ? reinterpret_cast<const TensorList*>(outputs)->list(count) : TensorList().list(count);
}

void offload_release(offload_outputs* outputs) { delete reinterpret_cast<TensorList*>(outputs); }
