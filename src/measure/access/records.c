// Numbers the shapes. They outlive the code that names them, since a buffer may.
#include "measure/access/records.h"

Shape *shapes;
bool records_have_values;

uint32_t shapes_number(Shape shape) {
  static Map numbers;
  static size_t capacity;
  uint32_t number = (uint32_t)map_get(&numbers, shape.bits);
  if (number) return number;
  number = (uint32_t)numbers.count + 1;
  shapes = vector_grown(shapes, &capacity, (size_t)number + 1, sizeof *shapes);
  shapes[number] = shape;
  map_put(&numbers, shape.bits, number);
  return number;
}
