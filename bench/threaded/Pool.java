// A pool of threads fills hash tables for long enough to start the JIT and the collector.
import java.util.HashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Pool {
  static void fill(int task) {
    HashMap<Integer, String> table = new HashMap<>();
    for (int i = 0; i < 100000; i++) table.put(i % 5000, Integer.toString(i));
    System.out.println(task + " " + table.size());
  }

  public static void main(String[] arguments) {
    ExecutorService pool = Executors.newFixedThreadPool(3);
    for (int i = 0; i < 12; i++) {
      int task = i;
      pool.execute(() -> fill(task));
    }
    pool.shutdown();
  }
}
