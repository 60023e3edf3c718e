#pragma once

struct Step {
  int offset;
  int amount;
};
