#pragma once

inline constexpr int kBonus = 0;
