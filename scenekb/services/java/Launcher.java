import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.neo4j.configuration.GraphDatabaseSettings;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import org.neo4j.kernel.api.KernelTransactionHandle;
import org.neo4j.kernel.impl.api.KernelTransactions;
import org.neo4j.kernel.internal.GraphDatabaseAPI;
import org.neo4j.monitoring.DatabaseHealth;
import org.neo4j.server.security.SecureHasher;
import org.neo4j.server.security.SystemGraphCredential;

/** Runs embedded Neo4j in the working directory, until it is signalled or its standard input closes. */
public class Launcher {
    private static final int STOP_AFTER_S = 1;
    private static final int RESTART_AFTER_S = 20;

    public static void main(String[] arguments) {
        try {
            run(Path.of("").toAbsolutePath());
        } catch (Throwable error) {
            fail(error);
        }
        System.exit(0);
    }

    private static void run(Path home) throws Exception {
        writeInitialPassword(home);
        var service = new DatabaseManagementServiceBuilder(home)
                .loadPropertiesFromFile(home.resolve("neo4j.conf"))
                // The file's loader ignores what it cannot read, and these two default to the unsafe value.
                .setConfig(GraphDatabaseSettings.auth_enabled, true)
                .setConfig(GraphDatabaseSettings.allow_file_urls, false)
                .build();
        Runtime.getRuntime().addShutdownHook(new Thread(service::shutdown));
        var database = (GraphDatabaseAPI) service.database(GraphDatabaseSettings.DEFAULT_DATABASE_NAME);
        // Building checks the system database only. A query checks the graph itself, and loads the planner.
        database.executeTransactionally("MATCH (a {id: ''})-[:ON]->(b) WHERE false RETURN a.id, count(b) ORDER BY a.id");
        watch(database);
        Files.writeString(home.resolve("data").resolve("created"), "");
        Files.writeString(home.resolve("ready"), "");
        System.in.readAllBytes();
    }

    /** What `neo4j-admin dbms set-initial-password` does, so that the well-known default password never works. */
    private static void writeInitialPassword(Path home) throws Exception {
        var password = Files.readString(home.resolve("password")).strip().getBytes();
        var credential = SystemGraphCredential.createCredentialForPassword(password, new SecureHasher());
        var folder = Files.createDirectories(home.resolve("data").resolve("dbms"));
        Files.writeString(folder.resolve("auth.ini"), "neo4j:" + credential.serialize() + ":\n");
    }

    /** Stops runaway queries. Ends the process, for the supervisor to start it again, when nothing less will do. */
    private static void watch(GraphDatabaseAPI database) {
        var health = database.getDependencyResolver().resolveDependency(DatabaseHealth.class);
        var transactions = database.getDependencyResolver().resolveDependency(KernelTransactions.class);
        Runnable check = () -> {
            try {
                health.assertNoPanic(IllegalStateException.class);
                for (var transaction : transactions.executingTransactions()) {
                    if (isRunaway(transaction, RESTART_AFTER_S)) {
                        fail(new IllegalStateException("A caller's query ignores its timeout"));
                    } else if (isRunaway(transaction, STOP_AFTER_S)) {
                        transaction.clientInfo().ifPresent(client -> stopThreadOf(client.connectionId()));
                    }
                }
            } catch (IllegalStateException panic) {
                fail(panic);
            } catch (OutOfMemoryError passing) {
                // The query that fills the heap is about to fail, which frees it.
            }
        };
        Executors.newSingleThreadScheduledExecutor().scheduleWithFixedDelay(check, 1, 1, TimeUnit.SECONDS);
    }

    /** Regular expressions and some list functions never look whether their transaction has been terminated. */
    private static boolean isRunaway(KernelTransactionHandle transaction, int seconds) {
        return transaction.terminationMark()
                        .filter(mark -> System.nanoTime() - mark.getTimestampNanos() > TimeUnit.SECONDS.toNanos(seconds))
                        .isPresent()
                && "untrusted".equals(transaction.getMetaData().get("scenekb"));
    }

    /**
     * Stopping a thread is unsafe if it is changing shared state. This one only reads, and is only computing: the store
     * would have thrown for its terminated transaction. Bolt names a thread for the connection that it serves.
     */
    @SuppressWarnings("deprecation")
    private static void stopThreadOf(String connectionId) {
        Thread.getAllStackTraces().forEach((thread, frames) -> {
            var isInQuery = Arrays.stream(frames).anyMatch(at -> at.getClassName().startsWith("org.neo4j.cypher."));
            if (isInQuery && thread.getName().contains("[" + connectionId + " ")) {
                thread.stop();
            }
        });
    }

    private static void fail(Throwable error) {
        error.printStackTrace();
        while (error.getCause() != null) {
            error = error.getCause();
        }
        System.err.println("Cause: " + error);
        Runtime.getRuntime().halt(1);
    }
}
