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
  <extension point="org.eclipse.core.resources.markers" id="examined" name="Breachpoint: examined">
    <super type="org.eclipse.core.resources.textmarker"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="complete">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="partial">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="unsearched">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="unreached">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="unfinished">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="covered">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.core.resources.markers" id="uncovered">
    <super type="org.breachpoint.eclipse.examined"/>
  </extension>
  <extension point="org.eclipse.ui.editors.annotationTypes">
    <type name="org.breachpoint.eclipse.complete" markerType="org.breachpoint.eclipse.complete"/>
    <type name="org.breachpoint.eclipse.partial" markerType="org.breachpoint.eclipse.partial"/>
    <type name="org.breachpoint.eclipse.unsearched" markerType="org.breachpoint.eclipse.unsearched"/>
    <type name="org.breachpoint.eclipse.unreached" markerType="org.breachpoint.eclipse.unreached"/>
    <type name="org.breachpoint.eclipse.unfinished" markerType="org.breachpoint.eclipse.unfinished"/>
    <type name="org.breachpoint.eclipse.covered" markerType="org.breachpoint.eclipse.covered"/>
    <type name="org.breachpoint.eclipse.uncovered" markerType="org.breachpoint.eclipse.uncovered"/>
  </extension>
  <!-- Editors draw only what has keys for its colour, its text and both rulers. -->
  <extension point="org.eclipse.ui.editors.markerAnnotationSpecification">
    <specification annotationType="org.breachpoint.eclipse.complete" label="Breachpoint: function searched completely"
        colorPreferenceKey="breachpoint.complete.color" colorPreferenceValue="56,158,72" icon="icons/complete.png"
        textPreferenceKey="breachpoint.complete.text" textPreferenceValue="false"
        verticalRulerPreferenceKey="breachpoint.complete.ruler" verticalRulerPreferenceValue="true"
        overviewRulerPreferenceKey="breachpoint.complete.overview" overviewRulerPreferenceValue="false"/>
    <specification annotationType="org.breachpoint.eclipse.partial" label="Breachpoint: function searched in part"
        colorPreferenceKey="breachpoint.partial.color" colorPreferenceValue="60,130,200" icon="icons/partial.png"
        textPreferenceKey="breachpoint.partial.text" textPreferenceValue="false"
        verticalRulerPreferenceKey="breachpoint.partial.ruler" verticalRulerPreferenceValue="true"
        overviewRulerPreferenceKey="breachpoint.partial.overview" overviewRulerPreferenceValue="false"/>
    <specification annotationType="org.breachpoint.eclipse.unsearched" label="Breachpoint: function not searched"
        colorPreferenceKey="breachpoint.unsearched.color" colorPreferenceValue="135,135,135" icon="icons/unsearched.png"
        textPreferenceKey="breachpoint.unsearched.text" textPreferenceValue="false"
        verticalRulerPreferenceKey="breachpoint.unsearched.ruler" verticalRulerPreferenceValue="true"
        overviewRulerPreferenceKey="breachpoint.unsearched.overview" overviewRulerPreferenceValue="false"/>
    <specification annotationType="org.breachpoint.eclipse.unreached" label="Breachpoint: changed line not reached"
        colorPreferenceKey="breachpoint.unreached.color" colorPreferenceValue="225,140,20" icon="icons/unreached.png"
        textPreferenceKey="breachpoint.unreached.text" textPreferenceValue="true"
        textStylePreferenceKey="breachpoint.unreached.style" textStylePreferenceValue="DASHED_BOX"
        verticalRulerPreferenceKey="breachpoint.unreached.ruler" verticalRulerPreferenceValue="true"
        overviewRulerPreferenceKey="breachpoint.unreached.overview" overviewRulerPreferenceValue="true"/>
    <specification annotationType="org.breachpoint.eclipse.unfinished" label="Breachpoint: search unfinished"
        colorPreferenceKey="breachpoint.unfinished.color" colorPreferenceValue="225,140,20" icon="icons/unfinished.png"
        textPreferenceKey="breachpoint.unfinished.text" textPreferenceValue="false"
        verticalRulerPreferenceKey="breachpoint.unfinished.ruler" verticalRulerPreferenceValue="true"
        overviewRulerPreferenceKey="breachpoint.unfinished.overview" overviewRulerPreferenceValue="true"/>
    <specification annotationType="org.breachpoint.eclipse.covered" label="Breachpoint: line covered"
        colorPreferenceKey="breachpoint.covered.color" colorPreferenceValue="208,240,208"
        textPreferenceKey="breachpoint.covered.text" textPreferenceValue="false"
        highlightPreferenceKey="breachpoint.covered.highlight" highlightPreferenceValue="true"
        verticalRulerPreferenceKey="breachpoint.covered.ruler" verticalRulerPreferenceValue="false"
        overviewRulerPreferenceKey="breachpoint.covered.overview" overviewRulerPreferenceValue="false"/>
    <specification annotationType="org.breachpoint.eclipse.uncovered" label="Breachpoint: line not covered"
        colorPreferenceKey="breachpoint.uncovered.color" colorPreferenceValue="250,215,215"
        textPreferenceKey="breachpoint.uncovered.text" textPreferenceValue="false"
        highlightPreferenceKey="breachpoint.uncovered.highlight" highlightPreferenceValue="true"
        verticalRulerPreferenceKey="breachpoint.uncovered.ruler" verticalRulerPreferenceValue="false"
        overviewRulerPreferenceKey="breachpoint.uncovered.overview" overviewRulerPreferenceValue="false"/>
  </extension>
  <extension point="org.eclipse.ui.decorators">
    <decorator id="org.breachpoint.eclipse.shortfall" label="Breachpoint: unfinished searches" lightweight="true"
        adaptable="true" state="true" class="org.breachpoint.eclipse.Decorator">
      <enablement>
        <objectClass name="org.eclipse.core.resources.IFile"/>
      </enablement>
    </decorator>
  </extension>
  <extension point="org.eclipse.ui.ide.markerResolution">
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.complete"
        class="org.breachpoint.eclipse.QuickFixes"/>
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.partial"
        class="org.breachpoint.eclipse.QuickFixes"/>
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.unreached"
        class="org.breachpoint.eclipse.QuickFixes"/>
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.unfinished"
        class="org.breachpoint.eclipse.QuickFixes"/>
    <markerResolutionGenerator markerType="org.breachpoint.eclipse.finding"
        class="org.breachpoint.eclipse.QuickFixes"/>
  </extension>
  <extension point="org.eclipse.ui.commands">
    <category id="org.breachpoint.eclipse" name="Breachpoint"/>
    <command id="org.breachpoint.eclipse.check" name="Check This File"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.searchLonger" name="Search Longer"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.checkWorkspace" name="Check the Workspace"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.reach" name="Find an Input That Reaches This Line"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.coverage" name="Show Coverage"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.writeTests" name="Write Tests"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
    <command id="org.breachpoint.eclipse.cancel" name="Cancel"
        categoryId="org.breachpoint.eclipse" defaultHandler="org.breachpoint.eclipse.Commands"/>
  </extension>
  <extension point="org.eclipse.ui.menus">
    <menuContribution locationURI="menu:org.eclipse.ui.main.menu?after=additions">
      <menu id="org.breachpoint.eclipse.menu" label="Breachpoint">
        <command commandId="org.breachpoint.eclipse.check"/>
        <command commandId="org.breachpoint.eclipse.searchLonger"/>
        <command commandId="org.breachpoint.eclipse.checkWorkspace"/>
        <command commandId="org.breachpoint.eclipse.reach"/>
        <command commandId="org.breachpoint.eclipse.coverage"/>
        <command commandId="org.breachpoint.eclipse.writeTests"/>
        <command commandId="org.breachpoint.eclipse.cancel"/>
      </menu>
    </menuContribution>
  </extension>
  <extension point="org.eclipse.debug.core.launchConfigurationTypes">
    <launchConfigurationType id="org.breachpoint.eclipse.witness" name="Breachpoint" public="false"/>
  </extension>
  <extension point="org.eclipse.debug.core.launchDelegates">
    <launchDelegate id="org.breachpoint.eclipse.debugger" type="org.breachpoint.eclipse.witness"
        delegate="org.breachpoint.eclipse.Debugger">
      <modeCombination modes="debug" perspective="org.eclipse.debug.ui.DebugPerspective"/>
    </launchDelegate>
  </extension>
  <extension point="org.eclipse.debug.ui.debugModelPresentations">
    <debugModelPresentation id="org.breachpoint.eclipse" class="org.breachpoint.eclipse.DebugPresentation"/>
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
