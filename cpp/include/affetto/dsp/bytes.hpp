// Passes over all of a file's bytes, which would hold the GIL in Python.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace affetto::dsp {

/// Each place at which `data` has the bytes `wanted`.
inline std::vector<std::size_t> places_of(std::string_view data, std::string_view wanted) {
    std::vector<std::size_t> places;
    for (std::size_t at = data.find(wanted); at != data.npos; at = data.find(wanted, at + 1)) places.push_back(at);
    return places;
}

/// Whether `data` has a run of `length` zeros. Only two bytes in each `length` are looked at, unless they are zero.
inline bool has_zeros(std::string_view data, std::size_t length) {
    for (std::size_t at = 0; at < data.size(); at += length / 2) {
        if (data[at]) continue;
        const std::size_t first = data.find_last_not_of('\0', at) + 1;  // 0 if there is none
        at = std::min(data.find_first_not_of('\0', at), data.size());
        if (at - first >= length) return true;
    }
    return false;
}

/// The CRC of `bytes` that goes on from `sum`: polynomial 0x04c11db7, highest bit first. It takes 8 bytes at a time.
inline std::uint32_t ogg_checksum(std::string_view bytes, std::uint32_t sum) {
    static const auto tables = [] {  // of a byte that is followed by 0 to 7 zeros
        std::array<std::array<std::uint32_t, 256>, 8> made;
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t rest = byte << 24;
            for (auto& table : made) {
                for (int bit = 0; bit < 8; ++bit) rest = (rest << 1) ^ (rest >> 31 ? 0x04c11db7 : 0);
                table[byte] = rest;
            }
        }
        return made;
    }();
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        const std::uint32_t before = sum;
        sum = 0;
        for (int i = 0; i < 8; ++i)
            sum ^= tables[7 - i][static_cast<std::uint8_t>(bytes[i] ^ (i < 4 ? before >> (24 - 8 * i) : 0))];
    }
    for (const char byte : bytes) sum = (sum << 8) ^ tables[0][static_cast<std::uint8_t>(byte ^ (sum >> 24))];
    return sum;
}

/// The length of each Ogg page (RFC 3533) at the start of `data`, and whether its checksum is right. A page that runs
/// past the end is left out, unless it is the first.
inline std::vector<std::pair<std::size_t, bool>> ogg_pages(std::string_view data) {
    constexpr std::size_t kSum = 22, kSegments = 26, kHeader = 27;  // places in a page
    const auto byte = [&](std::size_t place) -> std::uint32_t { return static_cast<std::uint8_t>(data[place]); };
    std::vector<std::pair<std::size_t, bool>> pages;
    while (data.size() > kHeader && data.starts_with("OggS")) {
        std::size_t length = kHeader + byte(kSegments);
        for (std::size_t i = kHeader; i < std::min(data.size(), kHeader + byte(kSegments)); ++i) length += byte(i);
        if (length > data.size() && !pages.empty()) break;
        const std::uint32_t stated = byte(kSum) | byte(kSum + 1) << 8 | byte(kSum + 2) << 16 | byte(kSum + 3) << 24;
        const std::uint32_t head = ogg_checksum({"\0\0\0\0", 4}, ogg_checksum(data.substr(0, kSum), 0));
        pages.emplace_back(length, ogg_checksum(data.substr(kSegments, length - kSegments), head) == stated);
        data.remove_prefix(std::min(length, data.size()));
    }
    return pages;
}

}  // namespace affetto::dsp
