<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>capstan</groupId>
  <artifactId>capstan</artifactId>
  <version>0.1.0</version>
  <name>Capstan</name>
  <description>Tensors, gradients and models on a native library</description>

  <properties>
    <!-- The folder with the library, its plug-ins and NOTICES, and the platform that they are for. -->
    <capstan.natives>${project.basedir}/../../build/natives</capstan.natives>
    <capstan.platform>linux-${os.arch}</capstan.platform>
    <capstan.output>${project.basedir}/target</capstan.output>
    <!-- tasks.sh overrides these with Debian's versions, not all of which were ever published. -->
    <maven-compiler-plugin.version>3.13.0</maven-compiler-plugin.version>
    <maven-jar-plugin.version>3.4.1</maven-jar-plugin.version>
    <maven-resources-plugin.version>3.3.1</maven-resources-plugin.version>
    <maven-surefire-plugin.version>3.2.5</maven-surefire-plugin.version>
    <junit.version>5.9.2</junit.version>
    <maven.compiler.release>22</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-engine</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${capstan.output}</directory>
    <resources>
      <resource>
        <directory>${capstan.natives}</directory>
        <targetPath>capstan/natives/${capstan.platform}</targetPath>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>${maven-resources-plugin.version}</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>${maven-compiler-plugin.version}</version>
        <configuration>
          <!-- Otherwise each shape of concatenation is generated at its first use, in start-up. -->
          <compilerArgument>-XDstringConcat=inline</compilerArgument>
        </configuration>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <useModulePath>false</useModulePath>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>${maven-surefire-plugin.version}</version>
        <configuration>
          <argLine>--enable-native-access=ALL-UNNAMED</argLine>
          <!-- Hides module-info.class, which Surefire 2 cannot read. -->
          <classesDirectory>${project.build.testOutputDirectory}</classesDirectory>
          <additionalClasspathElements>
            <additionalClasspathElement>${project.build.outputDirectory}</additionalClasspathElement>
          </additionalClasspathElements>
          <systemPropertyVariables>
            <project.version>${project.version}</project.version>
          </systemPropertyVariables>
          <trimStackTrace>false</trimStackTrace>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>${maven-jar-plugin.version}</version>
      </plugin>
    </plugins>
  </build>
</project>
