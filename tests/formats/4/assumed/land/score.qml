<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="0.2" classificationMax="2.5">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0">
          <item value="0.2" color="#f7fcde" alpha="255" label="0.2" />
          <item value="0.5" color="#aadeb7" alpha="255" label="0.5" />
          <item value="1" color="#41b0c4" alpha="255" label="1" />
          <item value="1.5" color="#2263aa" alpha="255" label="1.5" />
          <item value="2.5" color="#0e2060" alpha="255" label="2.5" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>