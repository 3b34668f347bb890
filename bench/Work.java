// Two threads that allocate, hash and sort for long enough to be compiled.
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Random;
import java.util.stream.IntStream;

public class Work {
  static long work(int seed) {
    var random = new Random(seed);
    long sum = 0;
    for (int round = 0; round < 100; round++) {
      var counts = new HashMap<String, Integer>();
      for (int i = 0; i < 100000; i++) counts.merge("w" + random.nextInt(20000), 1, Integer::sum);
      var words = new ArrayList<>(counts.keySet());
      words.sort(null);
      for (String word : words) sum = 31 * sum + counts.get(word);
    }
    return sum;
  }

  public static void main(String[] arguments) {
    System.out.println(IntStream.range(0, 2).parallel().mapToLong(Work::work).sum());
  }
}
