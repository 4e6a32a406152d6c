// Works under the lock "report", and stops if it is lost: java Hold.java STEPS
import java.io.BufferedReader;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

public final class Hold implements AutoCloseable {
    private final Process process;
    /** Opens when the lock is no longer held. */
    final CountDownLatch lost = new CountDownLatch(1);
    final long token;

    /** Waits for the lock. */
    Hold(String name) throws IOException, InterruptedException {
        process = new ProcessBuilder("redlock", "hold", "--fence", "--", name)
                .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        BufferedReader events = process.inputReader();
        String acquired = events.readLine();
        if (acquired == null) {
            throw new IOException("not acquired: redlock exited with " + process.waitFor());
        }
        token = Long.parseLong(acquired.replaceFirst(".*,\"fence\":(\\d+).*", "$1"));
        new Thread(() -> {
            try {
                events.lines().anyMatch(line -> line.startsWith("{\"event\":\"lost\""));
            } finally {
                lost.countDown();
            }
        }).start();
    }

    /** Releases the lock, and throws if it was not held throughout. */
    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException("the lock is lost");
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        try (Hold hold = new Hold("report")) {
            for (int step = 1; step <= Integer.parseInt(args[0]); step++) {
                System.out.println("step " + step + " with token " + hold.token);
                if (hold.lost.await(100, TimeUnit.MILLISECONDS)) {
                    break;
                }
            }
        }
    }
}
