// Numbers the shapes. They outlive the code that names them, since a buffer may.
#include "measure/access/records.h"

Shape *shapes;
bool records_have_values;
Consumers records_anonymous_readers;

uint32_t shapes_number(Shape shape) {
  static Map numbers;
  static size_t capacity;
  if (shape.kind == CENSUS_READ && !(shape.consumers & ~records_anonymous_readers)) shape.place = 0;
  uint32_t number = (uint32_t)map_get(&numbers, shape.bits);
  if (number) return number;
  number = (uint32_t)numbers.count + 1;
  shapes = vector_grown(shapes, &capacity, (size_t)number + 1, sizeof *shapes);
  shapes[number] = shape;
  map_put(&numbers, shape.bits, number);
  return number;
}
