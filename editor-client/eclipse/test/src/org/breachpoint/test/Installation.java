package org.breachpoint.test;

import static org.breachpoint.test.Ui.check;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.eclipse.core.runtime.IProgressMonitor;
import org.eclipse.core.runtime.IStatus;
import org.eclipse.core.runtime.Platform;
import org.eclipse.core.runtime.Status;
import org.eclipse.equinox.app.IApplication;
import org.eclipse.equinox.internal.p2.director.app.DirectorApplication;
import org.eclipse.equinox.internal.p2.repository.Transport;
import org.eclipse.equinox.p2.core.spi.IAgentServiceFactory;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.FrameworkUtil;

/** Installs the archive's category with p2's director, which is what "Install New Software" runs on. */
final class Installation {
    private static final String PLUGIN = "org.breachpoint.eclipse";

    /** Debian does not package p2's own transport. This one reads local files alone. */
    private static final class LocalTransport extends Transport {
        @Override
        public InputStream stream(URI source, IProgressMonitor monitor) throws FileNotFoundException {
            try {
                check(source.toString().matches("(jar:)?file:.*"), "a local file, not " + source);
                return source.toURL().openStream();
            } catch (IOException missing) {
                throw new FileNotFoundException(source.toString());
            }
        }

        @Override
        public IStatus download(URI source, OutputStream target, IProgressMonitor monitor) {
            try (InputStream input = stream(source, monitor)) {
                input.transferTo(target);
                return Status.OK_STATUS;
            } catch (IOException error) {
                return Status.error("Cannot read " + source, error);
            }
        }

        @Override
        public long getLastModified(URI source, IProgressMonitor monitor) throws FileNotFoundException {
            if (!download(source, OutputStream.nullOutputStream(), monitor).isOK()) {
                throw new FileNotFoundException(source.toString());
            }
            return 1;
        }
    }

    private Installation() {}

    static void play() throws Exception {
        Path home = Path.of(System.getProperty("user.home"));
        Path destination = home.resolve("installed");
        BundleContext context = FrameworkUtil.getBundle(Platform.class).getBundleContext();
        context.registerService(IAgentServiceFactory.class, agent -> new LocalTransport(),
                FrameworkUtil.asDictionary(Map.of(IAgentServiceFactory.PROP_CREATED_SERVICE_NAME, Transport.SERVICE_NAME)));
        Path platform = Files.createDirectory(home.resolve("platform"));
        Files.writeString(platform.resolve("content.xml"), describe(context.getBundles()));

        Object result = new DirectorApplication().run(new String[] {
            "-metadataRepository", platform.toUri().toString(),
            "-repository", "jar:" + Path.of(System.getProperty("archive")).toUri() + "!/",
            "-installIU", "org.breachpoint.category", "-destination", destination.toString(), "-profile", "test",
            "-profileProperties", "org.eclipse.update.install.features=true",
        });
        check(IApplication.EXIT_OK.equals(result), "the director to succeed");
        String version = Platform.getBundle(PLUGIN).getVersion().toString();
        check(Files.mismatch(destination.resolve("plugins/" + PLUGIN + "_" + version + ".jar"),
                home.resolve("plugins/" + PLUGIN + ".jar")) == -1, "the plug-in under test to be installed");
        check(Files.exists(destination.resolve("features/org.breachpoint.feature_" + version + "/feature.xml")), "the feature");
    }

    /** Tells p2 which of Eclipse's bundles there are. */
    private static String describe(Bundle[] bundles) {
        String units = Stream.of(bundles).filter(bundle -> bundle.getSymbolicName().startsWith("org.eclipse.")).map(bundle -> """
                <unit id='%1$s' version='%2$s'>
                  <provides><provided namespace='osgi.bundle' name='%1$s' version='%2$s'/></provides>
                </unit>
                """.formatted(bundle.getSymbolicName(), bundle.getVersion())).collect(Collectors.joining());
        return """
                <?metadataRepository version='1.1.0'?>
                <repository name='Eclipse' version='1'
                    type='org.eclipse.equinox.internal.p2.metadata.repository.LocalMetadataRepository'>
                  <units>%s</units>
                </repository>
                """.formatted(units);
    }
}
