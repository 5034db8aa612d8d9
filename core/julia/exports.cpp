#include "core/julia/exports.h"

#include <stdexcept>

#include "core/backend/float64.h"
#include "core/runtime/types/error.h"

namespace offload::julia {
namespace {

Object current_exception(Roots& roots) {
  const auto make = [&](Object type, std::string_view message) { return roots.call(type, {roots.string(message)}); };
  try {
    throw;
  } catch (const Thrown& thrown) {
    return thrown.exception;
  } catch (const runtime::OutOfMemory& error) {
    return make(callbacks().out_of_memory, error.what());
  } catch (const runtime::Error& error) {
    return make(callbacks().device_error, error.what());
  } catch (const backend::Unsupported& error) {
    return roots.call(callbacks().compile_error,
                      {roots.string(error.construct), roots.string(error.hint), roots.list({})});
  } catch (const std::invalid_argument& error) {
    return make(handle(jl_argumenterror_type), error.what());
  } catch (const std::bad_alloc&) {
    return handle(jl_memory_exception);
  } catch (const std::exception& error) {
    return make(callbacks().internal_error, error.what());
  } catch (...) {
    return make(callbacks().internal_error, "an unknown C++ exception");
  }
}

}  // namespace

Object current_failure(Roots& roots) noexcept {
  Object exception = nullptr;
  try {
    exception = current_exception(roots);
  } catch (const Thrown& second) {
    exception = second.exception;
  }
  return handle(jl_new_struct(datatype(callbacks().failure), raw(exception)));
}

}  // namespace offload::julia
