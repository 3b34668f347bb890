// The sum of a matrix. Before: column by column. After: row by row.
enum { N = 2000 };
static int matrix[N][N];
int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) matrix[i][j] = i ^ j;
  long sum = 0;
  for (int lap = 0; lap < 6; lap++) {
    __asm__ volatile("" : : "r"(matrix) : "memory");
    for (int i = 0; i < N; i++)
#ifdef AFTER
      for (int j = 0; j < N; j++) sum += matrix[i][j];
#else
      for (int j = 0; j < N; j++) sum += matrix[j][i];
#endif
  }
  return sum == 1;
}
