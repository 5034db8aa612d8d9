// For the tests of whatever reads files.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>

#include "core/formats/file.h"

namespace offload::formats {

class ScratchFolder {
 public:
  ScratchFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ + "/" + name; }
  auto entries() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "offload-XXXXXX";
};

// What `write` puts in a file.
std::string written(const auto& write) {
  const ScratchFolder folder;
  AtomicFile file(folder / "file");
  write(file);
  file.commit();
  return std::string(read_file(folder / "file").view);
}

// The message of the Error that `action` throws.
std::string complaint(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// A few edits of the kinds that break parsers, many of which leave the syntax intact.
inline std::string mutate(std::string text, std::mt19937_64& random) {
  constexpr std::array kNumbers = {
      "0", "1", "2", "3", "7", "40", "-1", "99", "4294967296", "9223372036854775807", "-9223372036854775808"};
  constexpr const char* kDigits = "0123456789";
  for (uint64_t edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const size_t at = random() % text.size();
    const size_t length = 1 + random() % 24;
    const size_t number = text.find_first_of(kDigits, at);
    const uint64_t kind = random() % 10;
    if (kind == 0) {
      text[at] = static_cast<char>(random());
    } else if (kind == 1) {
      text.erase(at, random() % 8 == 0 ? std::string::npos : length);
    } else if (kind == 2) {
      text.insert(at, text.substr(random() % text.size(), length));
    } else if (kind == 3) {
      text.replace(at, length, text.substr(random() % text.size(), length));
    } else if (number != std::string::npos) {
      text.replace(number, text.find_first_not_of(kDigits, number) - number, kNumbers.at(random() % kNumbers.size()));
    }
  }
  return text;
}

// Gives `read` mutations of `sample`, each of which it must accept or answer with an Error, and some of which it must
// accept. OFFLOAD_FUZZ_SCALE multiplies their number.
void fuzz(const std::string& sample, int count, const auto& read) {
  if (const char* scale = std::getenv("OFFLOAD_FUZZ_SCALE")) count *= std::stoi(scale);
  std::mt19937_64 random(1);
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    const std::string text = mutate(sample, random);
    accepted += complaint([&] { read(text); }) == "no error" ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, count);
}

}  // namespace offload::formats
