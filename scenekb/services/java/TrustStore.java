import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** Writes the JDK's trusted certificates plus those of a PEM file as a key store: Java reads no PEM by itself. */
public class TrustStore {
    public static void main(String[] arguments) throws Exception {
        var defaults = Path.of(System.getProperty("java.home"), "lib", "security", "cacerts");
        var store = KeyStore.getInstance(defaults.toFile(), (char[]) null);
        try (var pem = new FileInputStream(arguments[0]); var output = new FileOutputStream(arguments[1])) {
            for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                store.setCertificateEntry("pem-" + store.size(), certificate);
            }
            store.store(output, "changeit".toCharArray());
        }
    }
}
