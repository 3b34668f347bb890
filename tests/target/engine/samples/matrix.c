// Nested floating-point loops that vectorise, and block copies that become REP instructions.
#include <stdio.h>

enum { SIZE = 9 };
typedef struct {
  float at[SIZE][SIZE];
} Matrix;

__attribute__((noinline)) static Matrix square(Matrix matrix, int size) {
  Matrix result = {0};
  for (int i = 0; i < size; i++)
    for (int k = 0; k < size; k++)
      for (int j = 0; j < size; j++) result.at[i][j] += matrix.at[i][k] * matrix.at[k][j];
  return result;
}

int main(void) {
  Matrix matrix;
  for (int i = 0; i < SIZE * SIZE; i++) matrix.at[i / SIZE][i % SIZE] = (float)(i % 5);
  for (volatile int size = SIZE; size > 4; size -= 4) matrix = square(matrix, size);
  printf("%d\n", (int)matrix.at[2][3]);
  return 0;
}
