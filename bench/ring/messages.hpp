#pragma once

struct Packet {
  unsigned number;
  unsigned payload[3];
};

struct Checksum {
  unsigned long long count = 0;
  unsigned long long sum = 0;
};
