{{define "action"}}
      <exec>logmill-action.sh</exec>
{{- end}}{{define "files"}}
      <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
      <file>logmill-action.sh</file>
      <file>logmill-job.yaml</file>
{{- end -}}
<workflow-app xmlns="uri:oozie:workflow:1.0" name="logmill-{{xml .Name}}">
  <global>
    <resource-manager>${resourceManager}</resource-manager>
    <name-node>${nameNode}</name-node>
    <configuration>
      <!-- A second attempt would not stop the first one's Hadoop job. -->
      <property><name>oozie.launcher.max.attempts</name><value>1</value></property>
    </configuration>
  </global>

  <start to="aggregate"/>

  <action name="aggregate">
    <shell xmlns="uri:oozie:shell-action:1.0">{{template "action"}}
      <argument>aggregate</argument>{{template "files"}}
      <file>bin/logmill</file>
      <file>bin/mapper</file>
      <file>bin/reducer</file>
      <capture-output/>
    </shell>
    <ok to="anything-to-load"/>
    <error to="failed"/>
  </action>

  <decision name="anything-to-load">
    <switch>
      <case to="{{if eq (len .Lanes) 1}}load-0{{else}}load{{end}}">${wf:actionData('aggregate')['pending'] gt 0}</case>
      <default to="check"/>
    </switch>
  </decision>
{{if gt (len .Lanes) 1}}
  <fork name="load">{{range .Lanes}}
    <path start="{{(index . 0).Node}}"/>{{end}}
  </fork>
{{end}}
  <!-- A shard that fails holds up no other. -->
{{- range .Lanes}}{{range .}}
  <action name="{{.Node}}">
    <shell xmlns="uri:oozie:shell-action:1.0">{{template "action"}}
      <argument>load</argument>
      <argument>{{.Shard}}</argument>
      <argument>{{.Writers}}</argument>{{template "files"}}
      <file>bin/exporter</file>
    </shell>
    <ok to="{{.Next}}"/>
    <error to="{{.Next}}"/>
  </action>
{{end}}{{end}}
{{- if gt (len .Lanes) 1}}
  <join name="loaded" to="check"/>
{{end}}
  <decision name="check">
    <switch>
      <case to="failed">${not empty wf:lastErrorNode()}</case>
      <case to="unread">${wf:actionData('aggregate')['status'] ne 0}</case>
      <default to="end"/>
    </switch>
  </decision>

  <kill name="failed">
    <message>${wf:lastErrorNode()} failed, and its standard error says why: ${wf:errorMessage(wf:lastErrorNode())}</message>
  </kill>
  <kill name="unread">
    <message>Some input was not read: the standard error of aggregate says why.</message>
  </kill>
  <end name="end"/>
</workflow-app>
