<?xml version="1.0" encoding="UTF-8"?>
<?eclipse version="3.4"?>
<plugin>
  <extension point="org.eclipse.ui.startup">
    <startup class="org.breachpoint.eclipse.Startup"/>
  </extension>
  <extension point="org.eclipse.core.runtime.preferences">
    <initializer class="org.breachpoint.eclipse.Settings"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="finding" name="Breachpoint">
    <super type="org.eclipse.core.resources.problemmarker"/>
    <super type="org.eclipse.core.resources.textmarker"/>
    <persistent value="false"/>
  </extension>
  <extension point="org.eclipse.ui.ide.markerResolution">
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.finding"
        class="org.breachpoint.eclipse.QuickFixes"/>
  </extension>
  <extension point="org.eclipse.ui.views">
    <view id="org.breachpoint.eclipse.path" name="Path of a Finding" category="org.eclipse.ui"
        class="org.breachpoint.eclipse.PathView"/>
  </extension>
  <extension point="org.eclipse.ui.perspectiveExtensions">
    <perspectiveExtension targetID="*">
      <view id="org.breachpoint.eclipse.path" relative="org.eclipse.ui.editorss" relationship="bottom"
          ratio="0.65" visible="false"/>
    </perspectiveExtension>
  </extension>
  <extension point="org.eclipse.ui.preferencePages">
    <page id="org.breachpoint.eclipse.preferences" name="Breachpoint"
        class="org.breachpoint.eclipse.SettingsPage"/>
  </extension>
  <extension point="org.eclipse.ui.propertyPages">
    <page id="org.breachpoint.eclipse.project" name="Breachpoint" class="org.breachpoint.eclipse.ProjectPage">
      <enabledWhen>
        <adapt type="org.eclipse.core.resources.IProject"/>
      </enabledWhen>
    </page>
  </extension>
</plugin>
