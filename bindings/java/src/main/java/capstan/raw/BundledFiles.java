package capstan.raw;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URL;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.Collections;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.jar.JarEntry;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** Copies the jar's native files out side by side, which is how the library finds its plug-ins. */
final class BundledFiles {
  static final String PLATFORM = system() + "-" + System.getProperty("os.arch");

  private static final String RESOURCES = "capstan/natives/" + PLATFORM + "/";

  private BundledFiles() {}

  /** Their folder, which every run of this build shares, unless there are none for the platform. */
  static Optional<Path> extract() throws IOException {
    URL library = BundledFiles.class.getResource("/" + RESOURCES + Library.FILE_NAME);
    if (library == null) return Optional.empty();
    Map<String, Long> checksums = checksumsBeside(library);
    Optional<Path> lasting = privateFolder(Integer.toHexString(checksums.hashCode()));
    Path folder = lasting.isPresent() ? lasting.get() : Files.createTempDirectory("capstan-");
    if (lasting.isEmpty()) folder.toFile().deleteOnExit();
    for (var file : checksums.entrySet()) {
      Path path = folder.resolve(file.getKey());
      if (lasting.isEmpty()) path.toFile().deleteOnExit();
      if (!Files.isRegularFile(path) || checksum(path) != file.getValue()) copyOut(path);
    }
    return Optional.of(folder);
  }

  private static String system() {
    String name = System.getProperty("os.name").toLowerCase(Locale.ROOT).split(" ")[0];
    return name.equals("mac") ? "macos" : name;
  }

  /** By name. A jar lists them, so a later run has nothing to inflate. */
  private static Map<String, Long> checksumsBeside(URL library) throws IOException {
    Map<String, Long> checksums = new HashMap<>();
    if (library.openConnection() instanceof JarURLConnection connection) {
      connection.setUseCaches(false);
      try (var jar = connection.getJarFile()) {
        for (JarEntry entry : Collections.list(jar.entries())) {
          if (entry.isDirectory() || !entry.getName().startsWith(RESOURCES)) continue;
          checksums.put(entry.getName().substring(RESOURCES.length()), entry.getCrc());
        }
      }
      return checksums;
    }
    Path folder = Path.of(URI.create(library.toString())).getParent();
    try (var paths = Files.newDirectoryStream(folder)) {
      for (Path path : paths) checksums.put(path.getFileName().toString(), checksum(path));
    }
    return checksums;
  }

  private static long checksum(Path file) throws IOException {
    try (var stream = new CheckedInputStream(new FileInputStream(file.toFile()), new CRC32())) {
      stream.transferTo(OutputStream.nullOutputStream());
      return stream.getChecksum().getValue();
    }
  }

  /** Empty if anyone else could change it: its name is predictable, and code is loaded from it. */
  private static Optional<Path> privateFolder(String build) throws IOException {
    Path temporary = Path.of(System.getProperty("java.io.tmpdir")).toAbsolutePath();
    if (!temporary.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      // Windows gives each user a temporary folder of their own.
      return Optional.of(Files.createDirectories(temporary.resolve("capstan-" + build)));
    }
    UserPrincipal user = currentUser(temporary);
    Path folder = temporary.resolve("capstan-" + user.getName() + "-" + build);
    var ownerOnly = PosixFilePermissions.fromString("rwx------");
    try {
      return Optional.of(
          Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(ownerOnly)));
    } catch (FileAlreadyExistsException _) {
      var found = Files.readAttributes(folder, PosixFileAttributes.class, NOFOLLOW_LINKS);
      boolean isPrivate = found.isDirectory() && found.owner().equals(user)
          && found.permissions().equals(ownerOnly);
      return isPrivate ? Optional.of(folder) : Optional.empty();
    }
  }

  /** In a container, user.name may name no one. */
  private static UserPrincipal currentUser(Path temporary) throws IOException {
    // createTempFile would first seed a SecureRandom, which is slow.
    long unique = ThreadLocalRandom.current().nextLong();
    Path probe = Files.createFile(temporary.resolve("capstan-" + Long.toHexString(unique)));
    try {
      return Files.getOwner(probe);
    } finally {
      Files.delete(probe);
    }
  }

  /** Renames a whole file into place, since another process may be loading it. */
  private static void copyOut(Path path) throws IOException {
    Path partial = Files.createTempFile(path.getParent(), null, null);
    try (
        var stream = BundledFiles.class.getResourceAsStream("/" + RESOURCES + path.getFileName())) {
      Files.move(Files.write(partial, stream.readAllBytes()), path, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
