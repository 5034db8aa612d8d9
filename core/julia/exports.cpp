#include "core/julia/exports.h"

#include <stdexcept>

#include "core/backend/float64.h"
#include "core/runtime/types/error.h"

namespace offload::julia {
namespace {

Thrown current_exception(Roots& roots) {
  const auto make = [&](Object type, std::string_view text) { return Thrown{roots.call(type, {roots.string(text)})}; };
  try {
    throw;
  } catch (const Thrown& thrown) {
    return thrown;
  } catch (const runtime::OutOfMemory& error) {
    return make(callbacks().out_of_memory, error.what());
  } catch (const runtime::Error& error) {
    return make(callbacks().device_error, error.what());
  } catch (const backend::Unsupported& error) {
    return {roots.call(callbacks().compile_error,
                       {roots.string(error.construct), roots.string(error.hint), roots.list({})})};
  } catch (const std::invalid_argument& error) {
    return make(handle(jl_argumenterror_type), error.what());
  } catch (const std::bad_alloc&) {
    return {handle(jl_memory_exception)};
  } catch (const std::exception& error) {
    return make(callbacks().internal_error, error.what());
  } catch (...) {
    return make(callbacks().internal_error, "an unknown C++ exception");
  }
}

}  // namespace

Object current_failure(Roots& roots) noexcept {
  Thrown thrown;
  try {
    thrown = current_exception(roots);
  } catch (const Thrown& second) {
    thrown = second;
  }
  jl_value_t* const frames = thrown.frames ? raw(thrown.frames) : reinterpret_cast<jl_value_t*>(jl_emptysvec);
  return handle(jl_new_struct(datatype(callbacks().failure), raw(thrown.exception), frames));
}

}  // namespace offload::julia
