<configuration>
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <root level="off"/>
</configuration>
