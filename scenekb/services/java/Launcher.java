import java.nio.file.Files;
import java.nio.file.Path;
import org.neo4j.configuration.GraphDatabaseSettings;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;
import org.neo4j.server.security.SecureHasher;
import org.neo4j.server.security.SystemGraphCredential;

/** Runs embedded Neo4j in the working directory, until it is signalled or its standard input closes. */
public class Launcher {
    public static void main(String[] arguments) {
        try {
            run(Path.of("").toAbsolutePath());
        } catch (Throwable error) {
            error.printStackTrace();
            System.exit(1);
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
        // Building checks the system database only; this throws if the graph itself did not start.
        service.database(GraphDatabaseSettings.DEFAULT_DATABASE_NAME).beginTx().close();
        System.in.readAllBytes();
    }

    /** What `neo4j-admin dbms set-initial-password` does, so that the well-known default password never works. */
    private static void writeInitialPassword(Path home) throws Exception {
        var password = Files.readString(home.resolve("password")).strip().getBytes();
        var credential = SystemGraphCredential.createCredentialForPassword(password, new SecureHasher());
        var folder = Files.createDirectories(home.resolve("data").resolve("dbms"));
        Files.writeString(folder.resolve("auth.ini"), "neo4j:" + credential.serialize() + ":\n");
    }
}
