<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the Java peer's libraries. ../install.js has Maven copy them, and compiles with javac. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>a2a-interop</groupId>
  <artifactId>java-peer</artifactId>
  <version>0</version>

  <properties>
    <sdk.version>0.3.3.Final</sdk.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- Maven would pick versions of these that are too old for Mutiny, and every HTTP stream would hang. -->
      <dependency>
        <groupId>io.smallrye.common</groupId>
        <artifactId>smallrye-common-bom</artifactId>
        <version>2.13.9</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-client</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-client-transport-rest</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-client-transport-grpc</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-reference-jsonrpc</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-reference-rest</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.github.a2asdk</groupId>
      <artifactId>a2a-java-sdk-transport-grpc</artifactId>
      <version>${sdk.version}</version>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
      <version>1.73.0</version>
    </dependency>
  </dependencies>
</project>
