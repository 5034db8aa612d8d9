// What the user may want to know of a translation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/driver/driver.h"

namespace offload::driver {

struct Note {
  enum class Topic : uint8_t {
    kSpecialized,  // the program is compiled for the value of `input`
    kCompared,     // see compared_inputs.h
    kMap,          // a loop or a broadcast became array operations
    kLoop,         // it stayed sequential
    kGenerated,    // it became a GPU kernel
    kKernel,       // a call of the CPU's `kernel`
  };

  Topic topic = Topic::kMap;
  ir::Place place = {};
  std::optional<size_t> input = std::nullopt;
  std::string kernel = {};
};

std::vector<Note> notes_on(const Computation& structured, const Translation& translation);

}  // namespace offload::driver
