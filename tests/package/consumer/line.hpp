#pragma once

struct Line {
  int slope;
  int offset;
};
