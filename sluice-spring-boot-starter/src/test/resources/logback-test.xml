<configuration>
  <appender name="none" class="ch.qos.logback.core.helpers.NOPAppender"/>
  <root level="off">
    <appender-ref ref="none"/>
  </root>
</configuration>
