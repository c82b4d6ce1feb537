<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="logmill-{{xml .Name}}"
    frequency="${coord:minutes({{.Minutes}})}" start="${start}" end="${end}" timezone="UTC">
  <parameters>
    <property><name>start</name><value>{{.Start.Format "2006-01-02T15:04Z"}}</value></property>
    <property><name>end</name><value>{{(.Start.AddDate 50 0 0).Format "2006-01-02T15:04Z"}}</value></property>
  </parameters>
  <!-- A run finds whatever is new, so it waits for no dataset, and runs that were missed need not be made up. -->
  <controls>
    <concurrency>1</concurrency>
    <execution>LAST_ONLY</execution>
  </controls>
  <action>
    <workflow>
      <app-path>${appPath}</app-path>
    </workflow>
  </action>
</coordinator-app>
